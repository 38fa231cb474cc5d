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
        ("EVICT", 2, "other"),
        ("FAIL", 8, "other"),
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


def test_deleted_rows_are_a_message_and_spare_other_queries(story, data, cli):
    shutil.copytree(story, data, symlinks=True)
    next(data.glob("parsed/a/instance_usage-*")).unlink()

    assert "Read the shards of cell a again" in cli("sql", "FROM instance_usage", status=2).stderr
    assert query(data, "SELECT count(*) FROM instance_events") == [(8,)]
