"""Every query in docs/queries.md, on the cell `story`."""

import re

import pytest

from perf_assets_tests.support import ROOT

PAGE = (ROOT / "docs" / "queries.md").read_text()
QUERIES = dict(re.findall(r"^### ([^\n]+)\n.*?```sql\n(.*?)```", PAGE, re.MULTILINE | re.DOTALL))

ANSWERS = {
    "How do tasks end in each tier?": [("a", "free", "EVICT", 1, 1), ("a", "production", "FINISH", 1, 1)],
    "How often are first placements evicted, on full machines and on others?": [("a", False, 1, 0), ("a", True, 1, 1)],
    "How long do tasks wait for their first machine?": [("a", "free", 1, 10, 10)],
    "Which jobs fail or are evicted most?": [("a", 1, 1, 0, 1)],
    "How much of its CPU request does each tier use?": [("a", "free", 0.3), ("a", "production", 0.5)],
    "What shapes of machine does a cell have?": [("a", 1, 0.5, 1)],
    "How much is in use, hour by hour?": [("a", 0, 0.015, 0.02)],
    "Are tasks evicted more on fuller machines?": [
        ("a", "machine_utilization", 0, 2, 0.5),
        ("a", "reservation", 0, 1, 0),
        ("a", "reservation", 0.4, 1, 1),
    ],
    "What is one panel, over all real cells of a year?": [(2019, 0, 0.025, 1, 0, 1, 0, 0, 0)],
    "How far can a cell's figure be trusted?": [("a", False, 2, 0, 0, 0)],
}


def test_every_query_on_the_page_has_an_answer():
    assert list(QUERIES) == list(ANSWERS)
    assert PAGE.count("```sql") == len(ANSWERS)


@pytest.mark.parametrize("question", ANSWERS)
def test_the_query_gives_the_answer_worked_out_by_hand(question, story, sql):
    assert sql(story, QUERIES[question]) == [pytest.approx(row) for row in ANSWERS[question]]


def test_the_python_examples_count_every_event_and_task(story, monkeypatch):
    monkeypatch.setenv("PERF_ASSETS_DATA", str(story))
    notebook = {}

    for example in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
        exec(example, notebook)

    assert notebook["tasks"] == 3
    assert dict(notebook["events"].to_numpy()) == {"SUBMIT": 2, "SCHEDULE": 3, "EVICT": 1, "FINISH": 1, "KILL": 1}
