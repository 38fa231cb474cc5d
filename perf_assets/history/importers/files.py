"""Reads one file, within stated limits, and hands it to the adapter that knows its format."""

import json
import os
import re
from pathlib import Path
from typing import Any

import msgspec
import yaml

from perf_assets.delimited import find_header
from perf_assets.errors import BadInputError
from perf_assets.history.importers import google_benchmark, hyperfine, pipelines_csv, plain_csv, pytest_benchmark, ray
from perf_assets.history.importers.result import Result

JSON_ADAPTERS = (ray, pytest_benchmark, google_benchmark, hyperfine)
CSV_ADAPTERS = (pipelines_csv, plain_csv)
JSON_SUFFIXES, YAML_SUFFIXES, CSV_SUFFIXES = (".json",), (".yaml", ".yml"), (".csv", ".tsv")
SPREADSHEET_SUFFIXES = (".xlsx", ".xls", ".ods")
SUFFIXES = (*JSON_SUFFIXES, *YAML_SUFFIXES, *CSV_SUFFIXES, *SPREADSHEET_SUFFIXES)

MOST_BYTES = 256 * 2**20
LONGEST_CSV_LINE = 2**20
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


def parse(path: Path, content: bytes) -> tuple[list[Result], Any]:
    """The runs in a file; or, if no adapter knows its JSON or YAML, the parsed document."""
    suffix = path.suffix.lower()
    if suffix in JSON_SUFFIXES or (suffix not in SUFFIXES and re.match(rb"(\xef\xbb\xbf)?\s*[{[]", content)):
        document = _load_json(content)
        for adapter in JSON_ADAPTERS if isinstance(document, dict) else ():
            if adapter.recognises(document):
                try:
                    return [adapter.read(document)], None
                except msgspec.ValidationError as error:
                    raise BadInputError(f"it is not as {adapter.FORMAT} writes it: {error}.") from None
        return [], document
    if suffix not in CSV_SUFFIXES and b"tekton.dev/" in content:
        return [], _load_yaml(content)
    return [] if suffix in YAML_SUFFIXES else _read_csv(content, path.name), None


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


def _read_csv(content: bytes, file_name: str) -> list[Result]:
    for start in range(0, len(content) - LONGEST_CSV_LINE, LONGEST_CSV_LINE // 16):
        if all(content.find(end, start, start + LONGEST_CSV_LINE) < 0 for end in (b"\n", b"\r")):
            raise BadInputError(f"it has a line of more than {LONGEST_CSV_LINE >> 20} MB, so it is no table.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadInputError("it is not UTF-8 text. Unpack it, or save it as CSV UTF-8.") from None
    for adapter in CSV_ADAPTERS:
        if header := find_header(text, adapter.recognises):
            results: list[Result] = adapter.read(text, header, file_name)
            if results:
                return results
            raise BadInputError("it holds no values.")
    raise BadInputError(
        "it has no header that names results. Head the columns `revision,metric,value`, "
        "or `time` or `commit` and then one per metric."
    )
