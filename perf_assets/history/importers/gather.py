"""Finds and reads result files. A bad file is set aside with its cause, and the rest go on."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from perf_assets import inbox
from perf_assets.benchmarks.pipelines import captures
from perf_assets.benchmarks.pipelines.documents import content_hash
from perf_assets.benchmarks.pipelines.model import pipeline_rows
from perf_assets.errors import BadInputError
from perf_assets.history.importers import files, labels, plain_csv, spelling
from perf_assets.history.importers.result import Result

TEKTON = "tekton"
NOT_RESULTS = (
    "it holds no results in a known format: Ray's perf_metrics, pytest-benchmark, Google Benchmark, hyperfine, "
    "Tekton runs or CSV."
)


@dataclass
class Gathered:
    results: list[Result] = field(default_factory=list)
    inputs: dict[str, dict[str, str]] = field(default_factory=dict)
    """For a run that came from several files, the hash of each, by run id."""
    problems: list[str] = field(default_factory=list)
    passed_over: int = 0


@dataclass(frozen=True)
class Request:
    paths: Sequence[Path]
    suite: str | None = None
    revision: str | None = None
    settled_only: bool = False


def gather(
    request: Request, data_folder: Path, known: Collection[tuple[str, str]] = (), spelt: Iterable[spelling.Word] = ()
) -> Gathered:
    """Reads the files, except those whose name and hash are `known`. Tables follow the way earlier ones `spelt`."""
    gathered = Gathered()
    by_file: list[list[Result]] = []
    documents: list[captures.Document] = []
    for path, root, was_named in _files(request, gathered):
        # Relative inside the data folder, which may move.
        source = str(path).removeprefix(f"{data_folder}/").encode(errors="backslashreplace").decode()
        try:
            content = files.read_bytes(path)
            if (source, digest := content_hash(content)) in known:
                continue
            results, document = files.parse(path, content)
            if results:
                by_file.append(_labelled(results, path, root, request.revision))
                for result in results:
                    result.run.source, result.run.source_hash = source, digest
            elif captures.holds_tekton(document):
                captures.check_document(capture := captures.Document(source, digest, document))
                documents.append(capture)
            elif was_named:
                raise BadInputError(NOT_RESULTS)
            else:
                gathered.passed_over += 1
        except (BadInputError, OSError, OverflowError) as error:
            cause = f"{error.strerror}." if isinstance(error, OSError) else str(error).removeprefix(f"{source}: ")
            gathered.problems.append(f"{source}: {cause}")
    gathered.results = [result for results in by_file for result in results]
    if request.suite:
        _rename_suites(gathered.results, request.suite)
    if typed := [result.run for result in gathered.results if result.format == plain_csv.FORMAT]:
        spelling.unify(typed, spelt)
    for results in by_file:
        labels.assign_ids(results)
    _add_captures(gathered, documents, request)
    return gathered


def _files(request: Request, gathered: Gathered) -> Iterator[tuple[Path, Path, bool]]:
    """Each file, the folder that it was found in, and whether it was asked for by name."""
    for given in request.paths:
        if not os.path.isdir(given):  # noqa: PTH112 - never raises
            yield given, given.parent, True
            continue
        # Oldest first: where nothing else orders runs, their arrival does.
        for file in sorted(inbox.scan(given), key=lambda file: file.modified_ns):
            if not file.path.lower().endswith(files.SUFFIXES) and file != inbox.Found.unreadable(file.path):
                gathered.passed_over += 1
            elif file.settled or not request.settled_only:
                yield Path(file.path), given, False


def _labelled(results: list[Result], path: Path, root: Path, revision: str | None) -> list[Result]:
    if not any(result.names or result.run.error for result in results):
        raise BadInputError("it holds no values.")
    if revision and len({result.run.revision for result in results}) > 1:
        raise BadInputError("it names several revisions of its own. Import it without --revision.")
    labels.label(results, path, root, revision)
    for result in results:
        labels.validate(result)
    return results


def _rename_suites(results: list[Result], suite: str) -> None:
    """Where that would merge two metrics of one revision, as in Ray's tree, the name goes in front instead."""
    owners: dict[tuple[str, str], set[str]] = {}
    if len({result.run.suite for result in results}) > 1:
        for result in results:
            for name in result.names:
                owners.setdefault((result.run.revision, name), set()).add(result.run.suite)
    would_merge = any(len(suites) > 1 for suites in owners.values())
    for result in results:
        result.run.suite = f"{suite}/{result.run.suite}" if would_merge else suite


def _add_captures(gathered: Gathered, documents: list[captures.Document], request: Request) -> None:
    try:
        found = captures.read_captures(documents, request.suite, request.revision)
    except BadInputError as error:
        gathered.problems.append(str(error))
        return
    for capture in found:
        rows = pipeline_rows([(capture.run.run_id, capture.pipeline_run)])
        gathered.results.append(Result(TEKTON, capture.run, rows=rows))
        gathered.inputs[capture.run.run_id] = capture.inputs
