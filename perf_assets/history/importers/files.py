"""Reads one file, within stated limits, and hands it to the adapter that knows its format."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from unicodedata import normalize

import msgspec
import yaml

from perf_assets.benchmarks.pipelines import captures
from perf_assets.delimited import column_key, find_header
from perf_assets.errors import BadInputError
from perf_assets.history.importers import (
    bencher,
    go,
    google_benchmark,
    hyperfine,
    k6,
    locust,
    pipelines_csv,
    plain_csv,
    pytest_benchmark,
    ray,
)
from perf_assets.history.importers.columns import role_of
from perf_assets.history.importers.result import NoResultsError, Result
from perf_assets.history.importers.sheet import Sheet

JSON_ADAPTERS = (ray, pytest_benchmark, google_benchmark, hyperfine, k6, bencher)
CSV_ADAPTERS = (pipelines_csv, locust)
JSON_SUFFIXES, YAML_SUFFIXES, CSV_SUFFIXES = (".json",), (".yaml", ".yml"), (".csv", ".tsv")
TEXT_SUFFIXES, SPREADSHEET_SUFFIXES = (".txt", ".bench"), (".xlsx", ".xls", ".ods")
SUFFIXES = (*JSON_SUFFIXES, *YAML_SUFFIXES, *CSV_SUFFIXES, *TEXT_SUFFIXES, *SPREADSHEET_SUFFIXES)

UNKNOWN_FORMAT = (
    "it holds no results in a known format: pytest-benchmark, Google Benchmark, hyperfine, go test -bench, "
    "k6's summary, Locust's stats, Bencher Metric Format, Ray's perf_metrics, Tekton or Argo runs, or CSV."
)
_LOCUST = "Import the _stats.csv beside it."
# Tables that tools write beside what can be imported, by the keys of some headings.
OTHER_TABLES = {
    ("timestamp", "user_count", "requests_s"): f"it is Locust's log of one test, second by second. {_LOCUST}",
    ("method", "name", "error", "occurrences"): f"it is Locust's list of failures. {_LOCUST}",
    ("count", "message", "traceback", "nodes"): f"it is Locust's list of exceptions. {_LOCUST}",
    ("metric_name", "metric_value", "extra_tags"): "it is k6's log of one test. Import the JSON of --summary-export.",
    ("command", "mean", "stddev", "user", "system"): "it is hyperfine's CSV. Import the JSON of --export-json.",
    ("name", "iterations", "real_time", "time_unit"): (
        "it is Google Benchmark's CSV. Import the JSON of --benchmark_format=json."
    ),
}

MOST_BYTES = 256 * 2**20
LONGEST_CSV_LINE = 2**20
TEXT_SNIFFED_BYTES = 4 * 2**20
DEEPEST_NESTING = 100
TOO_DEEP = f"it is nested more than {DEEPEST_NESTING} levels deep, which no result file is."


def read_bytes(path: Path) -> bytes:
    """In one go, so that the hash is of what was parsed, even if the file is replaced meanwhile."""
    if path.suffix.lower() in SPREADSHEET_SUFFIXES:
        raise BadInputError("it is a spreadsheet. Save it as CSV.")
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        content = b"" if size > MOST_BYTES else file.read(size or MOST_BYTES + 1)
    if max(size, len(content)) > MOST_BYTES:
        raise BadInputError(f"it is larger than {MOST_BYTES >> 20} MB. Split it into several files.")
    if not content.strip():
        raise BadInputError("it is empty. Did the benchmark finish?")
    return content


def may_hold_results(path: Path) -> bool:
    """For a file in a folder: by its name, and for text by its beginning, since most text files are something else."""
    if path.suffix.lower() not in TEXT_SUFFIXES:
        return path.suffix.lower() in SUFFIXES
    try:
        with path.open("rb") as file:
            return _is_go_output(file.read(TEXT_SNIFFED_BYTES))
    except OSError:
        return True


def parse(path: Path, content: bytes, roles: Mapping[str, str], repeats: bool) -> tuple[list[Result], Any]:
    """The runs in a file; or, if no adapter knows its JSON or YAML, the parsed document."""
    suffix = path.suffix.lower()
    is_declared = suffix in (*YAML_SUFFIXES, *CSV_SUFFIXES)
    if suffix in JSON_SUFFIXES or (not is_declared and re.match(rb"(\xef\xbb\xbf)?\s*(\{|\[\s*\{)", content)):
        document = _load_json(content)
        for adapter in JSON_ADAPTERS if isinstance(document, dict) else ():
            if adapter.recognises(document):
                try:
                    return [adapter.read(document)], None
                except msgspec.ValidationError as error:
                    raise BadInputError(f"it is not as {adapter.FORMAT} writes it: {error}.") from None
        return [], document
    if not is_declared and _is_go_output(content):
        return [go.read(_decoded(content))], None
    if suffix not in CSV_SUFFIXES and captures.may_hold_runs(content):
        return [], _load_yaml(content)
    return [] if suffix in YAML_SUFFIXES else _read_csv(path, content, roles, repeats), None


def _is_go_output(content: bytes) -> bool:
    return go.recognises(content.decode("utf-8-sig", errors="replace"))


def _decoded(content: bytes) -> str:
    try:
        return normalize("NFC", content.decode("utf-8-sig")).replace("\N{NO-BREAK SPACE}", " ")
    except UnicodeDecodeError:
        raise BadInputError("it is not UTF-8 text. Unpack it, or save it as UTF-8.") from None


def _load_json(content: bytes) -> Any:
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise BadInputError(f"it is not valid JSON ({error.msg}: {where}). Correct it, or write it again.") from None
    except RecursionError:
        raise BadInputError(TOO_DEEP) from None
    except ValueError as error:
        raise BadInputError(f"it is not valid JSON ({error}). Save it as UTF-8.") from None


def _load_yaml(content: bytes) -> list[Any]:
    try:
        # The loader crashes on deep nesting, and aliases can unpack to any size.
        depth = 0
        for event in yaml.parse(content, yaml.CSafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > DEEPEST_NESTING:
                raise BadInputError(TOO_DEEP)
            if isinstance(event, yaml.AliasEvent):
                raise BadInputError("it has YAML aliases, which kubectl never writes. Import kubectl's own output.")
        return list(yaml.load_all(content, yaml.CSafeLoader))
    except (yaml.YAMLError, ValueError) as error:
        raise BadInputError(f"it is not valid YAML ({' '.join(str(error).split())}). Save it again.") from None


def _read_csv(path: Path, content: bytes, roles: Mapping[str, str], repeats: bool) -> list[Result]:
    for start in range(0, len(content) - LONGEST_CSV_LINE, LONGEST_CSV_LINE // 16):
        if all(content.find(end, start, start + LONGEST_CSV_LINE) < 0 for end in (b"\n", b"\r")):
            raise BadInputError(f"it has a line of more than {LONGEST_CSV_LINE >> 20} MB, so it is no table.")
    text = _decoded(content)

    def is_header(names: list[str]) -> bool:
        is_tools = _advice(names) or any(adapter.recognises(names) for adapter in CSV_ADAPTERS)
        return bool(is_tools) or plain_csv.recognises(names, roles)

    if not (header := find_header(text, is_header)):
        if path.suffix.lower() not in CSV_SUFFIXES:
            raise NoResultsError(UNKNOWN_FORMAT)
        raise BadInputError(
            "it has no header that names results. Head the columns `revision,metric,value`, or `time` or `commit` and "
            "then one per metric; or name the revision's column with --column HEADING=revision (`columns` in the "
            "Launchpad)."
        )
    if advice := _advice(header.names):
        raise NoResultsError(advice)
    adapter = next((adapter for adapter in CSV_ADAPTERS if adapter.recognises(header.names)), plain_csv)
    results: list[Result] = adapter.read(Sheet(path.name, text, header, roles, repeats))
    if not results:
        raise BadInputError("it holds no values.")
    return results


def _advice(names: list[str]) -> str | None:
    """For another tool's table, unless someone has added a revision to make it a history."""
    keys = set(map(column_key, names))
    if any(role_of(key, {}) == "revision" for key in keys):
        return None
    return next((advice for headings, advice in OTHER_TABLES.items() if keys.issuperset(headings)), None)
