"""The suite, revision and id of an imported run, where its file does not name them."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from unicodedata import normalize

from perf_assets import text
from perf_assets.benchmarks.model import Run
from perf_assets.errors import BadInputError
from perf_assets.history.importers import plain_csv, ray
from perf_assets.history.importers.result import Result
from perf_assets.history.order import COMMIT_HASH

LONGEST_NAME = 2000
# One short commit hash in thirty has no letter.
_RELEASE = re.compile(
    r"v\d+|\d{7,}|v?\d+(?:\.\d+)+(?:[-.+]?[a-z]+[.\d]*)?|\d{4}-\d\d-\d\d(?:[T_ ][\d:-]+Z?)?", re.IGNORECASE
)
# As in 2.55.0/benchmarks/many_pgs.json.
RELEASE_FOLDER_REACH = 2


def label(results: Sequence[Result], path: Path, root: Path, revision: str | None) -> None:
    """Names the runs of the file at `path`, found in the folder `root`. Their suite may still be overridden."""
    for result in results:
        run = result.run
        folder, rest = (None, path.stem) if run.revision else _release_folder(path, root, result.format == ray.FORMAT)
        if folder:
            run.suite = run.suite or rest
        elif not run.revision and _is_release(path.stem):
            folder = path.stem
            run.suite = run.suite or result.default_suite or path.parent.name
        run.suite = normalize("NFC", run.suite or result.default_suite or path.stem)
        run.revision = revision or run.revision or folder or _dated_revision(result)
        result.names_revision = bool(run.revision)
        run.revision = normalize("NFC", run.revision or (path.stem if result.default_suite else "unknown"))
        run.branch = run.branch and normalize("NFC", run.branch)


def _is_release(name: str) -> bool:
    return bool(_RELEASE.fullmatch(name) or COMMIT_HASH.fullmatch(name))


def _release_folder(path: Path, root: Path, is_ray: bool) -> tuple[str | None, str]:
    """The folder that names the revision, and the rest of the path. The same whichever part of a tree is imported."""
    below = path.relative_to(root).parts
    parts = [*path.parent.parts[-max(len(below) - 1, RELEASE_FOLDER_REACH) :], path.stem]
    for at in reversed(range(len(parts) - 1)):
        if _is_release(parts[at]):
            return parts[at], "/".join(parts[at + 1 :])
    # Ray's files say nothing of their revision, so the top folder does, whatever its name.
    return (below[0], "/".join([*below[1:-1], path.stem])) if is_ray and len(below) > 1 else (None, path.stem)


def _dated_revision(result: Result) -> str:
    time = result.run.started_at
    return _as_revision(time) if time and result.format.endswith(plain_csv.FORMAT) else ""


def _as_revision(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S}".removesuffix(" 00:00:00")


def is_dated(run: Run) -> bool:
    """Whether its revision is only its time."""
    return run.started_at is not None and run.revision == _as_revision(run.started_at)


def validate(result: Result) -> None:
    run, names = result.run, result.names
    if not all(names):
        raise BadInputError("a metric in it has no name. Give it one.")
    if len(set(names)) < len(names):
        twice = Counter(names).most_common(1)[0][0]
        raise BadInputError(f"it has two metrics named {twice[:60]!r}. Rename one.")
    if len(longest := max([run.suite, run.revision, *names], key=len)) > LONGEST_NAME:
        raise BadInputError(f"the name {longest[:40]!r}… has more than {LONGEST_NAME:,} characters. Shorten it.")
    try:
        "".join([run.suite, run.revision, run.branch or "", *names, *run.skipped]).encode()
    except UnicodeEncodeError:
        raise BadInputError("a name in it, or its own name, is not valid Unicode. Rename it.") from None


def assign_ids(results: Sequence[Result]) -> None:
    """An id is a hash of what was measured, so that a run counts once, in however many files it comes."""
    repeats: Counter[str] = Counter()
    for result in results:
        run = result.run
        time = run.started_at and run.started_at.timestamp()
        setting = run.branch, run.environment_id, run.parameters_id
        metrics = sorted([(metric.name, metric.value, metric.unit, metric.better) for metric in run.reported])
        content = repr((run.suite, run.revision, time, setting, run.error, metrics))
        repeats[digest := text.digest(content)] += 1
        run.run_id = f"import-{digest}" + (f"-{repeats[digest]}" if repeats[digest] > 1 else "")
