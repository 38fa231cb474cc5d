import pytest

from perf_assets.benchmarks.pipelines.documents import parse_documents
from perf_assets.errors import BadInputError


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pipeline_scripts:\n\t- path: a.py\n", "line 2.*spaces, not tabs"),
        ("pipeline_scripts:\n- name:\N{NO-BREAK SPACE}a\n  path: a.py\n", "line 3.*no-break spaces"),
    ],
)
def test_a_fault_that_an_editor_does_not_show_is_named(text, message):
    with pytest.raises(BadInputError, match=message):
        parse_documents(text.encode(), "list.yaml")
