"""Figure 8 against its definition: by hand, against a plain reference, and on real data."""

import csv
import random

import pytest

from perf_assets.errors import BadInputError
from perf_assets.traces.counting.tally import Slice
from perf_assets.traces.engine import LocalEngine
from perf_assets.traces.figures import DEFAULT_EDGES, Narrowing, published_figures
from perf_assets.traces.tables import FIGURE8, FIGURE8_MACHINE_UTILIZATION
from perf_assets_tests.traces import reference
from perf_assets_tests.traces.cells import (
    EVICT,
    FINISH,
    KILL,
    SCHEDULE,
    SUBMIT,
    UPDATE,
    S,
    event,
    machine,
    trace,
    usage,
    write,
    write_tables,
)


@pytest.fixture
def cpu_buckets(store, tmp_path):
    def buckets(measure, events, windows=(), machines=None, **options):
        tables = {"instance_events": events, "instance_usage": windows, "machine_events": machines or [machine()]}
        counts = trace(store, write_tables(tmp_path / "cell", **tables), **options)[1].counts
        return {key[2:]: count for key, count in counts.items() if key[:2] == (measure, "cpu")}

    return buckets


def test_a_value_on_an_edge_goes_up(cpu_buckets):
    events = [
        event(1, SCHEDULE, 0, cpu=0.024999999),
        event(1, SCHEDULE, 1, cpu=0.025),
        event(1, SCHEDULE, 2, cpu=0.075),
    ]
    assert cpu_buckets("request", events) == {(0, "NONE"): 1, (1, "NONE"): 1, (3, "NONE"): 1}


def test_the_last_end_on_a_machine_is_the_outcome_of_every_hold_there(cpu_buckets):
    events = [event(1, SCHEDULE), event(2, EVICT), event(3, SCHEDULE), event(4, FINISH), event(5, KILL, machine=2)]
    assert cpu_buckets("request", events) == {(0, "FINISH"): 2}


def test_a_submit_that_names_a_machine_holds_nothing(cpu_buckets):
    assert cpu_buckets("reservation", [event(1, SUBMIT, 0, cpu=0.4), event(2, SCHEDULE, 1)]) == {(0, "NONE"): 1}


def test_a_resize_replaces_what_the_task_held(cpu_buckets):
    events = [event(1, SCHEDULE, cpu=0.4), event(2, UPDATE, cpu=0.1)]
    assert cpu_buckets("reservation", events) == {(4, "NONE"): 1, (1, "NONE"): 1}


def test_an_alloc_reserves_and_the_task_inside_it_is_observed(cpu_buckets):
    events = [event(1, SCHEDULE, 0, cpu=0.2, collection_type=1), event(2, SCHEDULE, 1, cpu=0.2, alloc_collection_id=7)]
    assert cpu_buckets("reservation", events) == {(2, "NONE"): 1}


def test_capacities_in_cores_do_not_overflow(cpu_buckets):
    assert cpu_buckets("reservation", [event(1, SCHEDULE, cpu=76.8)], machines=[machine(cpu=96.0)]) == {(4, "NONE"): 1}


def test_a_first_window_counts_up_to_300_seconds_later(cpu_buckets):
    events = [event(0, SCHEDULE, 0), event(0, SCHEDULE, 1)]
    windows = [usage(300 * S, 400 * S, 0, cpu=0.2), usage(300 * S + 1, 400 * S, 1, cpu=0.9)]
    assert cpu_buckets("utilization", events, windows) == {(1, "NONE"): 1}


def test_machine_usage_sums_the_top_level_windows_that_contain_the_hold(cpu_buckets):
    windows = [usage(5, 9, 0, cpu=0.1), usage(0, 6, 1, cpu=0.1), usage(0, 5, 2), usage(0, 9, 3, alloc_collection_id=7)]
    events = [event(5, SCHEDULE, 0), event(9, SCHEDULE, 4)]
    assert cpu_buckets("machine_utilization", events, windows, table=FIGURE8_MACHINE_UTILIZATION) == {(2, "NONE"): 1}


def random_cell(rng):
    extreme = rng.choice([2**63 - 1, 2**62, -5])

    def time():
        return rng.choice([0, 2**63 - 1, extreme, *[rng.randrange(12) * 100 * S + rng.choice([0, 0, 1])] * 12])

    def amounts():
        return {
            name: rng.choice([None, 0.0, *[0.025, 0.05, 0.1, 0.2, rng.random() / 4] * 4]) for name in ("cpu", "memory")
        }

    def ids():
        return {
            "task": rng.randrange(3),
            "machine": rng.choice([None, 0, -1, *[1, 2, 3, 4, 9_000_000_001, 375_997_113_395] * 3]),
            "collection_id": rng.choice([5, 2**62]),
            "alloc_collection_id": rng.choice([None, 0, 0, 0, 8]),
            "priority": rng.choice([None, 0, 99, 100, 115, 116, 119, 120, 450]),
            "collection_type": rng.choice([None, 0, 0, 0, 1]),
        }

    events = [event(time(), rng.choice([*range(11), 3, 3, 3, 10]), **ids(), **amounts()) for _ in range(300)]
    windows = [
        usage(t := rng.randrange(12) * 100 * S, t + rng.randrange(3) * 100 * S, **ids(), **amounts())
        for _ in range(150)
    ]
    machines = [
        machine(
            time(),
            rng.choice([1, 2, 3, 9_000_000_001, 375_997_113_395]),
            *(rng.choice([None, 0.0, 0.25, 0.5, 0.5, 0.592, 1.0]) for _ in range(2)),
            rng.choice([1, 1, 2, 3]),
            missing_data_reason=rng.choice([None, None, 0, 1]),
        )
        for _ in range(24)
    ]
    return {"instance_events": events + events[:10], "instance_usage": windows, "machine_events": machines}


class CrampedEngine(LocalEngine):
    """So little memory that groups of machines are split again and again."""

    rows_at_once = 60


@pytest.mark.parametrize("seed", range(12))
def test_any_order_sharding_format_and_memory_give_the_reference_counts(store, tmp_path, seed):
    rng = random.Random(seed)
    tables = random_cell(rng)
    for name, rows in tables.items():
        rows = rng.sample(rows, len(rows))
        cuts = sorted(rng.sample(range(5, len(rows) - 4, 5), rng.randrange(4)))
        suffix = rng.choice(["json.gz", "json", "parquet.gz", "csv"])
        for number, (start, end) in enumerate(zip([0, *cuts], [*cuts, None], strict=True)):
            write(tmp_path / "cell" / f"{name}-{number:012d}.{suffix}", rows[start:end])
    for table, defaults in DEFAULT_EDGES.items():
        edges = (
            defaults
            if seed % 3
            else {measure: sorted(rng.sample([0.01, 0.05, 0.1, 0.3, 1.5], 3)) for measure in defaults}
        )
        engine = CrampedEngine() if seed % 2 else LocalEngine()
        expected = reference.count(*tables.values(), edges)
        assert {measure for measure, *_ in expected} == set(edges)
        assert trace(store, tmp_path / "cell", table=table, edges=edges, engine=engine)[1].counts == expected
        if table is FIGURE8:
            rows = store.query(f"SELECT {', '.join(Slice._fields)}, events FROM figure8_slices")
            slices = {tuple(row.values())[:-1]: row["events"] for row in rows}
            assert slices == reference.slices(*tables.values(), edges)
    assert not list((store.root / "spill").glob("*"))


@pytest.mark.parametrize("cell", ["google-2011", "awkward"])
def test_real_and_awkward_cells_give_the_independently_computed_counts(cli, store, shared, cell):
    trace(store, shared / "data" / "traces" / cell, cell=cell)
    query = f"SELECT measure, resource, bucket, outcome, events FROM figure8 WHERE cell = '{cell}'"
    counts = csv.reader(cli("sql", query, "--format", "csv").stdout.splitlines())
    expected = csv.reader((shared / "data" / "traces" / f"{cell}.expected.csv").read_text().splitlines())
    assert sorted(counts) == sorted(expected)


def test_a_narrowed_figure_keeps_the_whole_machines_reservation(store, tmp_path):
    events = [
        event(0, SCHEDULE, 0, cpu=0.3, priority=0),
        event(0, SCHEDULE, 1, priority=200),
        event(5, SCHEDULE, 2, priority=200),
        event(6, UPDATE, 2, priority=200),
    ]
    trace(store, write_tables(tmp_path / "cell", instance_events=events))

    def reserved(**narrowing):
        figure = published_figures(store, narrowing=Narrowing(**narrowing))["x"]
        return figure.narrowed, figure.counts["reservation", "cpu", 3, "NONE"]

    assert reserved() == ("", 4)
    assert reserved(tiers=["production"]) == ("production tier", 3)
    assert reserved(tiers=["production", "mid"], without_time_zero=True) == (
        "production and mid tiers, without time 0",
        2,
    )
    assert reserved(first_holds=True) == ("first holds", 3)
    with pytest.raises(BadInputError, match="no tier 'prod'"):
        reserved(tiers=["prod"])


def test_shares_include_lost_and_none_and_edges_bound_their_bucket(store, tmp_path):
    events = [event(1, SCHEDULE, task, cpu=0.08) for task in range(4)] + [event(2, 8, 0), event(2, FINISH, 1)]
    trace(store, write_tables(tmp_path / "cell", instance_events=events))
    query = "SELECT outcome, share, lower_edge, upper_edge FROM figure8 WHERE measure = 'request' AND resource = 'cpu'"
    assert [tuple(row.values()) for row in store.query(query + " ORDER BY outcome")] == [
        ("FINISH", 0.25, 0.075, None),
        ("LOST", 0.25, 0.075, None),
        ("NONE", 0.5, 0.075, None),
    ]


def test_coverage_says_what_is_lacking_and_why(store, tmp_path):
    events = [
        event(0, SCHEDULE, 0),
        event(900 * S, SCHEDULE, 0),
        event(1, SCHEDULE, 1, machine=2),
        event(1, SCHEDULE, cpu=None),
    ]
    folder = write_tables(tmp_path / "cell", instance_events=events)
    write(folder / "instance_usage-000000000003.json.gz", [usage(0, 1, task=9)])
    assert trace(store, folder)[1].coverage.sentences() == [
        "PARTIAL. Shards read: instance_events 1; instance_usage 2 (missing 1\N{EN DASH}2); machine_events 1.",
        "3 observations, 1 (33.3%) from before the trace began. Left out: 1 event without a request, time or id.",
        "Without an outcome: 3 (100.0%). Without a machine capacity: 1 (33.3%). "
        "Without usage: 2 (66.7%), of which 1 have it only for other times.",
    ]


@pytest.mark.parametrize("edges", [[], [0.2, 0.1], [0.1, 0.1], [0, 0.1], [float("nan")], [float("inf")], [1e-12]])
def test_edges_must_rise_from_above_zero(store, tmp_path, edges):
    with pytest.raises(BadInputError, match="request edges"):
        trace(store, write_tables(tmp_path / "cell"), edges={"request": edges})
