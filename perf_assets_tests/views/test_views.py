import shutil

import pytest

from perf_assets.catalog import open_store
from perf_assets.traces.views import create_views


def query(folder, text):
    store = open_store(folder)
    with store.connect() as connection:
        create_views(connection, store.root, text)
        return connection.execute(text).fetchall()


def test_events_and_tiers_of_2019_are_named(codes):
    assert query(codes, "SELECT event, priority, tier FROM instance_events WHERE cell = 'o''new' ORDER BY type") == [
        ("SUBMIT", 0, "free"),
        ("QUEUE", 99, "free"),
        ("ENABLE", 100, "batch"),
        ("SCHEDULE", 115, "batch"),
        ("EVICT", 116, "mid"),
        ("FAIL", 119, "mid"),
        ("FINISH", 120, "production"),
        ("KILL", 359, "production"),
        ("LOST", 360, "production"),
        ("UPDATE_PENDING", 450, "production"),
        ("UPDATE_RUNNING", None, None),
    ]


def test_events_and_tiers_of_2011_are_named_by_its_own_codes(codes):
    tasks = "FROM instance_events WHERE year = 2011 AND NOT is_alloc AND NOT in_alloc"
    assert query(codes, f"SELECT event, priority, tier {tasks} ORDER BY collection_id") == [
        ("SUBMIT", 0, "free"),
        ("SCHEDULE", 1, "free"),
        ("EVICT", 2, "batch"),
        ("FAIL", 8, "batch"),
        ("FINISH", 9, "production"),
        ("KILL", 10, "production"),
        ("LOST", 11, "production"),
        ("UPDATE_PENDING", 11, "production"),
        ("UPDATE_RUNNING", None, None),
    ]


def test_machine_events_of_both_years_are_named(codes):
    assert query(codes, "SELECT year, list(event ORDER BY machine_id) FROM machine_events GROUP BY 1 ORDER BY 1") == [
        (2011, ["ADD", "REMOVE", "UPDATE"]),
        (2019, ["UNKNOWN", "ADD", "REMOVE", "UPDATE"]),
    ]


def test_times_outside_the_trace_have_no_seconds_and_a_copied_shard_counts_once(story):
    seconds = query(story, "SELECT time_s FROM instance_events ORDER BY time")
    assert [time_s for (time_s,) in seconds] == [None, None, 0, 10, 310, 400, 700, None]


def test_usage_tells_allocs_from_the_tasks_in_them(story):
    assert query(
        story, "SELECT start_s, duration_s, is_alloc, in_alloc FROM instance_usage ORDER BY collection_id"
    ) == [
        (10, 300, False, False),
        (400, 300, True, False),
        (400, 300, False, True),
    ]


def test_before_any_trace_the_views_are_listed_and_empty(data):
    assert {("instance_events",), ("instance_usage",), ("machine_events",)} <= set(query(data, "SHOW TABLES"))
    assert query(data, "SELECT count(*) FROM Instance_Usage") == [(0,)]


def test_a_view_named_in_a_roundabout_way_is_never_taken_for_empty(story):
    with pytest.raises(Exception, match="Write instance_events out in the query"):
        query(story, "SELECT count(*) FROM query_table('instance_' || 'events')")


def test_lost_rows_are_made_again_or_are_a_message_that_spares_other_queries(story, data, cli):
    shutil.copytree(story, data, symlinks=True)
    parsed = next(data.glob("parsed/a/instance_usage-*"))
    parsed.write_bytes(b"\xff" + parsed.read_bytes()[1:])
    assert query(data, "SELECT sum(collection_id) FROM instance_usage") == [(6,)]

    parsed.unlink()
    (data / "traces/a/instance_usage.json").unlink()
    assert "instance_usage.json are lost or damaged" in cli("sql", "FROM instance_usage", status=2).stderr
    assert query(data, "SELECT count(*) FROM instance_events") == [(8,)]


def test_a_view_can_be_scanned_twice_in_one_query(story):
    assert query(story, "SELECT count(*) FROM instance_events a, instance_events b WHERE a.type = 3") == [(24,)]


def test_observations_are_figure_8_before_its_buckets(story):
    columns = "collection_id, event, tier, outcome, first_hold, before_trace, in_alloc, COLUMNS('_cpu|n_memory')"
    assert query(story, f"SELECT {columns} FROM figure8_observations ORDER BY time") == [
        (1, "SCHEDULE", "free", "EVICT", True, False, False, 0.4, 0.5, 0.04, 0.12, 0.12, 0.12, 0.24),
        (3, "SCHEDULE", "production", "FINISH", True, False, True, 0.1, 0.1, 0.02, 0.05, 0.12, 0.06, 0.24),
    ]
