"""Measures a URL: one stage of steady load, or a search for its capacity."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from time import monotonic, process_time, sleep

from perf_assets.benchmarks.http import result, validity
from perf_assets.benchmarks.http.capacity import Search, Trial, search
from perf_assets.benchmarks.http.generator import Stage
from perf_assets.benchmarks.http.mix import Mix
from perf_assets.benchmarks.http.options import LoadOptions
from perf_assets.benchmarks.http.pool import Pool
from perf_assets.benchmarks.http.queueing import LEAST_PER_FIFTH
from perf_assets.benchmarks.http.result import Result, Row
from perf_assets.benchmarks.http.tally import Tally
from perf_assets.benchmarks.model import Metric

PROGRESS_EVERY_S = 0.5
CHECKPOINT_EVERY_S = 30
# A run gives up once it has had this many failures, this much time, and no success.
GIVE_UP_FAILURES, GIVE_UP_S = 10, 2
# A search's short trials last this share of the duration, and warm up for this share of the warm-up.
TRIAL_SHARE = 0.2
MOST_TRIAL_QUEUE_GROWTH = 0.01


def measure_url(
    url: str,
    options: LoadOptions,
    mix: Mix,
    progress: Callable[[str], object] = lambda line: None,
    checkpoint: Callable[[Result], object] = lambda so_far: None,
) -> Result:
    """`progress` gets a line twice a second; `checkpoint` the rows so far, now and then and on an interruption."""
    with closing(Pool(mix.target(url), options.processes)) as pool:
        run = _Run(pool, options, [request.name for request in mix.requests], progress, checkpoint)
        checkpoint(run.result())
        try:
            return run.find_capacity() if options.find_capacity else run.hold_steady()
        except BaseException:
            pool.close()
            checkpoint(run.result())
            raise


class _UnreachableError(Exception):
    """No request of the first trial succeeded, so a lower rate would not help."""


class _Run:
    def __init__(
        self,
        pool: Pool,
        options: LoadOptions,
        names: list[str],
        progress: Callable[[str], object],
        checkpoint: Callable[[Result], object],
    ) -> None:
        self._pool, self._options, self._names = pool, options, names
        self._progress, self._checkpoint = progress, checkpoint
        self._shown: Tally | None = None
        self._trials: list[Row] = []
        self._cpu_before = process_time()
        self._shown_at = self._saved_at = monotonic()

    def hold_steady(self) -> Result:
        options = self._options
        stage = Stage(
            options.offered_rate, options.connections, options.warm_up_s, options.duration_s, options.timeout_s
        )
        tally = self._run(stage, "", lambda tally: True)
        errors = validity.too_many_errors(tally, options.max_error_percent)
        if not tally.latency.count or tally.stopped_early:
            return self.result(error=errors)
        errors = errors or validity.broken_request(tally, self._names)
        if problem := validity.client_limit(tally) or validity.overload(tally) or errors:
            return self.result(error=problem)
        return self.result(result.metrics(tally, self._names))

    def find_capacity(self) -> Result:
        try:
            found = search(self._trial, self._options.offered_rate or 1, self._options.max_rate)
        except _UnreachableError as error:
            return self.result(error=str(error))
        if problem := _no_capacity(found):
            return self.result(error=problem)
        assert found.confirmed_rate
        name = "capacity_rps" if found.limit else "capacity_at_least_rps"
        return self.result([asdict(Metric(name, found.confirmed_rate, "requests/s", "higher"))])

    def result(self, metrics: list[Row] | None = None, error: str | None = None) -> Result:
        tables = result.tables(self._shown, self._names) if self._shown else {}
        cpu_s = self._pool.cpu_s + process_time() - self._cpu_before
        return Result(
            metrics=metrics or [], tables=tables | {"http_capacity": self._trials}, client_cpu_s=cpu_s, error=error
        )

    def _trial(self, rate: float, is_confirmation: bool) -> Trial:
        options, share = self._options, 1 if is_confirmation else TRIAL_SHARE
        limit_ms = options.p99_ms or 0
        duration_s = max(share * options.duration_s, 5 * LEAST_PER_FIFTH / rate)
        warm_up_s = (share if self._trials else 1) * options.warm_up_s
        planned = rate * duration_s

        def can_still_hold(tally: Tally) -> bool:
            too_slow = tally.latency.count_above(limit_ms) > planned / 100
            return not too_slow and tally.failed <= planned * options.max_error_percent / 100

        stage = Stage(rate, options.connections, warm_up_s, duration_s, options.timeout_s)
        tally = self._run(stage, "Confirming" if is_confirmation else f"Trial {len(self._trials) + 1}", can_still_hold)
        errors = validity.too_many_errors(tally, options.max_error_percent)
        if not self._trials and not tally.timeline:
            raise _UnreachableError(errors)
        problem = validity.slow_tail(tally, limit_ms) or errors or validity.overload(tally, MOST_TRIAL_QUEUE_GROWTH)
        # A rate that held counts however hard the generator worked.
        client_limit = problem and (validity.client_limit(tally) or self._connection_limit(tally))
        trial = Trial(rate, is_confirmation, client_limit or problem, bool(client_limit))
        self._trials.append(
            {
                "trial": len(self._trials) + 1,
                "offered_rps": rate,
                **result.tail(tally.latency),
                "error_percent": tally.error_percent,
                "p99_limit_ms": limit_ms,
                "confirmation": is_confirmation,
                "problem": trial.problem,
            }
        )
        if problem:
            # Its last request has been answered by now. The service gets a rest on top of that.
            sleep(TRIAL_SHARE * options.warm_up_s)
        return trial

    def _connection_limit(self, tally: Tally) -> str | None:
        """By Little's law, whether the rate needs all connections even where the service has no queue."""
        unloaded_ms = min((trial["p50_ms"] for trial in self._trials if not trial["problem"]), default=0)
        if (tally.stage.rate or 0) * unloaded_ms / 1000 < 0.8 * tally.stage.connections:
            return None
        named = LoadOptions.named("concurrency")
        return (
            f"The load generator was the limit: all {tally.stage.connections:,} connections were in use. Raise {named}."
        )

    def _run(self, stage: Stage, label: str, can_go_on: Callable[[Tally], bool]) -> Tally:
        def goes_on(tally: Tally) -> bool:
            self._shown, now = tally, monotonic()
            if now - self._shown_at >= PROGRESS_EVERY_S:
                self._shown_at = now
                self._progress(_progress_line(tally, label))
            if now - self._saved_at >= CHECKPOINT_EVERY_S:
                self._saved_at = now
                self._checkpoint(self.result())
            had_time = tally.elapsed_s + stage.warm_up_s >= GIVE_UP_S
            is_dead = had_time and not tally.timeline and tally.timeline_errors.total() >= GIVE_UP_FAILURES
            return not is_dead and can_go_on(tally)

        return self._pool.run(stage, goes_on)


def _no_capacity(found: Search) -> str | None:
    if found.limit is None:
        return None
    cause = f"At {found.limit.rate:,g} a second: {found.limit.problem}"
    if found.confirmed_rate is None:
        return f"No rate was confirmed. {cause}"
    if found.limit.is_client_limit:
        return f"The service holds {found.confirmed_rate:,g} requests a second, and maybe more. {cause}"
    return None


def _progress_line(tally: Tally, label: str) -> str:
    stage, elapsed_s = tally.stage, tally.elapsed_s
    parts = [f"{label} at {stage.rate:,g}/s"] if label else []
    if elapsed_s < 0:
        parts.append(f"warming up, {-elapsed_s:.0f} s left")
    elif elapsed_s > stage.duration_s:
        parts.append("waiting for the last answers")
    else:
        parts.append(f"{elapsed_s:.0f} of {round(stage.duration_s, 1):g} s")
    if tally.latency.count:
        answered = tally.answered / min(max(elapsed_s, 0.1), stage.duration_s)
        p50_ms, p99_ms = tally.latency.percentile(50), tally.latency.percentile(99)
        parts += [f"{answered:,.0f} answers/s", f"p50 {p50_ms:,.4g} ms", f"p99 {p99_ms:,.4g} ms"]
    return "  ".join([*parts, f"{tally.timeline_errors.total():,} failed"])
