"""Reads a YAML or JSON list of requests. Values are taken as they are written, so `no` and `010` stay text."""

import json
import math
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import yaml

from perf_assets.benchmarks.http.request import CONTROL, Request, merge_headers
from perf_assets.benchmarks.pipelines.documents import yaml_problem
from perf_assets.errors import BadInputError

KEYS = ("name", "weight", "method", "path", "headers", "body", "body_file", "ok_status")
MOST_REQUESTS = 50
MOST_BYTES = 1_000_000
EXAMPLE = "Write a list of requests, each like: - {name: search, weight: 9, path: /search}"


class _NodeError(ValueError):
    def __init__(self, node: yaml.Node, problem: str) -> None:
        super().__init__(f"line {node.start_mark.line + 1}: {problem}")


def read_requests(path: Path, default: Request, read: Callable[[Path], bytes]) -> list[Request]:
    """What a request leaves out comes from `default`."""
    content = read(path)
    if len(content) > MOST_BYTES:
        raise BadInputError(f"{path} is larger than the limit of 1 MB. Keep large bodies in a body_file.")
    try:
        text = content.decode(json.detect_encoding(content))
        # JSON is YAML, except that it may be indented with tabs.
        text = text.replace("\t", " ") if text.lstrip().startswith("[") else text
        root = yaml.compose(text, yaml.BaseLoader)
        if not isinstance(root, yaml.SequenceNode) or not root.value:
            raise BadInputError(f"{path} holds no list. {EXAMPLE}")
        if len(root.value) > MOST_REQUESTS:
            raise BadInputError(f"{path} has {len(root.value):,} requests; the limit is {MOST_REQUESTS}.")
        requests: dict[str, Request] = {}
        for node in root.value:
            request = _request(node, text, default, lambda name: read(path.parent / Path(name).expanduser()))
            if requests.setdefault(request.name, request) is not request:
                raise _NodeError(node, f"a second request is named {request.name!r}. Give each a name of its own.")
    except UnicodeError:
        raise BadInputError(f"{path} is not UTF-8 text. Save it as that.") from None
    except yaml.MarkedYAMLError as error:
        raise BadInputError(f"{path} is not YAML or JSON: {yaml_problem(content, error)}") from None
    except (yaml.YAMLError, RecursionError):
        raise BadInputError(f"{path} is not YAML or JSON.") from None
    except _NodeError as error:
        raise BadInputError(f"{path}, {error}") from None
    return list(requests.values())


def _request(node: yaml.Node, source: str, default: Request, read: Callable[[str], bytes]) -> Request:
    given = _mapping(node, EXAMPLE)
    if unknown := given.keys() - KEYS:
        raise _NodeError(given[min(unknown)], f"there is no key {min(unknown)!r}. Choose from {', '.join(KEYS)}.")
    given = {key: value for key, value in given.items() if not _is_null(value)}
    texts = {key: _text(given[key]).strip() for key in ("name", "method", "path", "body_file") if key in given}
    path = texts.get("path", "")
    if path and not path.startswith(("/", "?")):
        raise _NodeError(
            given["path"], "a path begins with /. It is added to the URL, the only address that is loaded."
        )
    if "body" in given and "body_file" in given:
        raise _NodeError(node, "give body or body_file, not both.")
    body = _body(given["body"], source) if "body" in given else default.body
    body = read(texts["body_file"]) if "body_file" in given else body
    headers = _mapping(given["headers"], "write headers as Name: value.") if "headers" in given else {}
    values = {name: _text(value).strip() for name, value in headers.items()}
    weight = _weight(given["weight"]) if "weight" in given else 1
    statuses = _statuses(given["ok_status"]) if "ok_status" in given else default.ok_statuses
    method = texts.get("method", "").upper() or default.method
    try:
        request = Request("", weight, method, path, merge_headers(default.headers, values), body, statuses)
    except ValueError as error:
        raise _NodeError(node, str(error)) from None
    name = texts.get("name") or f"{request.verb} {path or '/'}"
    name = " ".join(name.split())
    if CONTROL.search(name):
        raise _NodeError(node, "the name holds a control character.")
    if name.endswith("first_byte"):
        raise _NodeError(node, "other metrics use the name first_byte. Choose another.")
    return replace(request, name=unicodedata.normalize("NFC", name))


def _mapping(node: yaml.Node, advice: str) -> dict[str, yaml.Node]:
    if not isinstance(node, yaml.MappingNode):
        raise _NodeError(node, advice)
    found: dict[str, yaml.Node] = {}
    for key, value in node.value:
        name = _text(key).strip()
        if name.lower() in map(str.lower, found):
            raise _NodeError(key, f"{name} is given twice. Is the - before a request missing?")
        found[name] = value
    return found


def _is_null(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style and node.value in ("", "~", "null")


def _text(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise _NodeError(node, "this must be one value. Put it in quotes.")
    # JSON writes a character beyond U+FFFF as two escapes, which YAML leaves apart.
    return str(node.value).encode("utf-16", "surrogatepass").decode("utf-16")


def _body(node: yaml.Node, source: str) -> bytes:
    if isinstance(node, yaml.ScalarNode):
        return _text(node).encode()
    try:
        # Written again, so that line endings and indentation do not change what is sent.
        document = json.loads(source[node.start_mark.index : node.end_mark.index])
    except ValueError:
        raise _NodeError(node, 'write the body as JSON, such as {"id": 1}, or as text in quotes.') from None
    return json.dumps(document, ensure_ascii=False).encode()


def _weight(node: yaml.Node) -> float:
    text = _text(node).strip()
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise _NodeError(node, f"the weight is {text!r}. Give a number above 0, such as 3 or 0.5.")


def _statuses(node: yaml.Node) -> tuple[int, ...]:
    items = node.value if isinstance(node, yaml.SequenceNode) else [node]
    texts = [part.strip() for item in items for part in _text(item).split(",")]
    if not texts or not all(re.fullmatch(r"[2-5][0-9][0-9]", text) for text in texts):
        raise _NodeError(node, "ok_status is a status from 200 to 599, or a list of them.")
    return tuple(map(int, texts))
