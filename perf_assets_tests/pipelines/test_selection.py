import pytest

from perf_assets.benchmarks.pipelines.selection import select_pipelines
from perf_assets.benchmarks.pipelines.workloads import Workload
from perf_assets.errors import BadInputError

LIST = "pipeline_scripts:\n  - name: First\n    path: scripts/a.py\n    copies: 3\n  - path: scripts/b.py\n"
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.fixture
def selection(tmp_path):
    (tmp_path / "scripts").mkdir()
    for name in ("a.py", "b.py"):
        (tmp_path / "scripts" / name).touch()

    def read(content, **options):
        (tmp_path / "list.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        pipelines = select_pipelines([str(tmp_path / "list.yaml")], **options).pipelines
        return [(each.name, str(each.source.relative_to(tmp_path)), each.copies) for each in pipelines]

    return read


def test_workloads_of_any_size():
    assert Workload.named("noop").tasks == {"step": []}
    assert Workload.named("chain:3").tasks == {"step": [], "step-2": ["step"], "step-3": ["step-2"]}
    assert Workload.named("Fan-Out:2").tasks == {"step": [], "step-2": ["step"], "step-3": ["step"]}
    with pytest.raises(BadInputError, match="from 1 to 10,000"):
        Workload.named("chain:0")


@pytest.mark.parametrize(
    "content",
    [
        LIST,
        LIST.encode("utf-8-sig"),
        LIST.encode("utf-16"),
        LIST.replace("\n", "\r\n"),
        LIST.replace("3", '"3"').replace("name", "Name").replace("pipeline_scripts", "Pipeline_Scripts"),
        f"# ours\n---\n{LIST}  - {{path: not-written-yet.py, copies: 0}}\n---\n",
    ],
)
def test_a_list_as_people_save_it(selection, content):
    assert selection(content) == [("First", "scripts/a.py", 3), ("b", "scripts/b.py", 1)]


def test_names_and_parameters_stay_as_typed(tmp_path):
    (tmp_path / "a.py").touch()
    (tmp_path / "list.yaml").write_text(
        "pipeline_scripts:\n"
        "- &first {path: a.py, name: 1.10, parameters: {tag: 1.10, at: 12:30, zip: 010, on: true, sizes: [1, 2]}}\n"
        "- {<<: *first, path: a.py, name: no}\n"
    )
    typed = {"tag": "1.10", "at": "12:30", "zip": "010", "on": "true", "sizes": [1, 2]}
    found = select_pipelines([str(tmp_path / "list.yaml")]).pipelines
    assert [(each.name, each.parameters) for each in found] == [("1.10", typed), ("no", typed)]


def test_paths_can_be_relative_to_a_root(selection, tmp_path):
    assert selection(LIST.replace("scripts/", ""), root=tmp_path / "scripts", copies=2)[1] == ("b", "scripts/b.py", 2)


def test_the_real_list_of_kfp_tekton(shared, tmp_path):
    folder = tmp_path / "sdk/python/tests/compiler/testdata"
    folder.mkdir(parents=True)
    for name in ("condition_sample", "condition_custom", "trusted_ai", "calc_pipeline", "sequential"):
        (folder / f"{name}.py").touch()
    found = select_pipelines([str(shared / "data/pipelines/kfp-tekton/perf_test_config.yaml")], root=tmp_path).pipelines
    assert (len(found), found[4].name, found[4].source) == (5, "Sequential", folder / "sequential.py")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LIST.replace("a.py", "c.py"), r"pipeline 1: there is no file .*c\.py.*--root"),
        (LIST.replace("copies", "copys"), "pipeline 1: `copys`"),
        (LIST.replace("3", "-1"), "pipeline 1: `copies`"),
        (LIST.replace("First", "b"), "2 pipelines are named 'b'"),
        (LIST.replace("    path", "\tpath"), "not valid YAML: line 3"),
        (LIST.replace("- path", "  path"), "line 5: a second `path`.*dash"),
        ("kind: PipelineRun\nmetadata: {labels: {on: x}}", "key such as on.*Quote it"),
        ("pipeline_scripts:\n", "must be a list"),
        ("", "holds neither"),
        (b"name: caf\xe9 au lait", "not YAML in UTF-8"),
        ("[" * 5000, "nested"),
        (ALIASES, "expands to more than"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_list_says_what_is_wrong(selection, content, message):
    with pytest.raises(BadInputError, match=message):
        selection(content)
