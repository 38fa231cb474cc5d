"""Reads the YAML that people give us: lists of pipelines, and compiled pipelines."""

import hashlib
from pathlib import Path
from typing import IO, Any

import yaml

from perf_assets.errors import BadInputError

MOST_BYTES = 32 * 2**20
"""KFP's own limit for a pipeline."""
MOST_VALUES = 2_000_000


def read_limited(file: IO[bytes], source: object) -> bytes:
    content = file.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise BadInputError(f"{source} holds more than {MOST_BYTES >> 20} MB, the limit for a pipeline's files.")
    return content


def read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return read_limited(file, path)
    except OSError as error:
        raise BadInputError(f"{path} cannot be read: {error.strerror}.") from None


def content_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def parse_documents(
    content: bytes, source: object, loader: type[yaml.SafeLoader] = yaml.SafeLoader
) -> list[dict[Any, Any]]:
    try:
        documents = [document for document in yaml.load_all(content, loader) if document is not None]
    except yaml.MarkedYAMLError as error:
        raise BadInputError(f"{source} is not valid YAML: {yaml_problem(content, error)}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise BadInputError(f"{source} is not YAML in UTF-8: {str(error).splitlines()[0]}.") from None
    except RecursionError:
        raise BadInputError(f"{source} is nested hundreds of levels deep, which no pipeline is.") from None
    if not documents or not all(isinstance(document, dict) for document in documents):
        raise BadInputError(f"{source} holds neither a pipeline nor a `pipeline_scripts:` list.")
    _check_contents(documents, source)
    return documents


def yaml_problem(content: bytes, error: yaml.MarkedYAMLError) -> str:
    """With causes that an editor does not show. The error's own text quotes the line, which may hold a secret."""
    problem = f"line {error.problem_mark.line + 1}: {error.problem}." if error.problem_mark else f"{error.problem}."
    if r"'\t'" in str(error.problem):
        return f"{problem} Indent with spaces, not tabs."
    if "\N{NO-BREAK SPACE}".encode() in content:
        return f"{problem} It has no-break spaces, as text copied from a web page may. Replace them with plain ones."
    return problem


def _check_contents(documents: list[Any], source: object) -> None:
    pending, count = list(documents), 0
    while pending:
        value = pending.pop()
        if isinstance(value, dict) and any(key is None or isinstance(key, bool) for key in value):
            raise BadInputError(
                f"{source} has a key such as on, no or null, which YAML does not take as text. Quote it."
            )
        if isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
            if (count := count + len(value)) > MOST_VALUES:
                raise BadInputError(f"{source} expands to more than {MOST_VALUES:,} values. Check its YAML aliases.")
