"""A benchmark never runs beside other work, whoever started either."""

import threading
import time

import dagster as dg

from perf_assets.defs.store import StoreResource


def test_a_benchmark_waits_for_other_work_and_other_work_waits_for_it():
    happened, has_begun = [], {name: threading.Event() for name in ("first", "benchmark", "last")}

    def work(name):
        happened.append(f"{name} begins")
        has_begun[name].set()
        time.sleep(1.5)
        happened.append(f"{name} ends")

    def run(name):
        @dg.asset
        def some_asset(store: StoreResource):
            if name != "benchmark":
                return work(name)
            with store.alone():
                return work(name)

        dg.materialize([some_asset], resources={"store": StoreResource()})

    threads = [threading.Thread(target=run, args=[name]) for name in has_begun]
    for thread, begun in zip(threads, has_begun.values(), strict=True):
        thread.start()
        assert begun.wait(60)
    for thread in threads:
        thread.join()
    assert happened == [f"{name} {what}" for name in has_begun for what in ("begins", "ends")]
