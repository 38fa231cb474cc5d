"""Holds requests and replies against KFP's own Swagger files."""

import json
import re
from functools import cache

from jsonschema import Draft4Validator

from perf_assets_tests.support import SHARED

SPECS = SHARED / "specs"
# The server has these, and its Swagger files leave them out.
UNLISTED_FIELDS = ("tag_name",)
AS_IN_V1BETA1 = ("/apis/v1/healthz", "/apis/v1/pipelines/upload")


def _closed(schema):
    """The server refuses fields that it does not know."""
    if isinstance(schema, list):
        return [_closed(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    closed = {key: _closed(value) for key, value in schema.items()}
    if schema.get("type") == "object" and "properties" in schema:
        closed.setdefault("additionalProperties", False)
    # A protobuf Value is any JSON, which Swagger 2 cannot say.
    if schema.get("additionalProperties") == {"type": "object"}:
        closed["additionalProperties"] = True
    return closed


@cache
def _specs():
    files = [*SPECS.glob("kfp/*/kfp_api_single_file.swagger.json"), *SPECS.glob("kfp-tekton/*.swagger.json")]
    return [_closed(json.loads(file.read_text())) for file in files]


def _errors(schema, spec, value):
    return [
        error.message for error in Draft4Validator(schema | {"definitions": spec["definitions"]}).iter_errors(value)
    ]


def _filter_errors(path, text):
    api, name = ("v2beta1", "v2beta1Filter") if "v2beta1" in path else ("v1beta1", "apiFilter")
    spec = _closed(json.loads((SPECS / "kfp" / api / "filter.swagger.json").read_text()))
    return _errors({"$ref": f"#/definitions/{name}"}, spec, json.loads(text))


def violations(method, path, query, body, reply):
    """`body` and `reply` are parsed JSON, or None where there is none to check."""
    listed = path.replace("/v1/", "/v1beta1/") if path in AS_IN_V1BETA1 else path
    matches = [
        (template.count("{"), operations[method.lower()], spec)
        for spec in _specs()
        for template, operations in spec["paths"].items()
        if method.lower() in operations and re.fullmatch(re.sub(r"\{.*?\}", "[^/:]+", template), listed)
    ]
    if not matches:
        return [f"{method} {path} is not in the API"]
    _, operation, spec = min(matches, key=lambda match: match[0])
    declared = {each["name"]: each for each in operation.get("parameters", ())}
    found = [f"no parameter {name}" for name in query if declared.get(name, {}).get("in") != "query"]
    found += [
        f"{name}={value}" for name, value in query.items() if value not in declared.get(name, {}).get("enum", [value])
    ]
    if "filter" in query:
        found += _filter_errors(path, query["filter"])
    if body is not None:
        found += _errors(next(each["schema"] for each in declared.values() if each["in"] == "body"), spec, body)
    if reply is not None:
        shown = {key: value for key, value in reply.items() if key not in UNLISTED_FIELDS}
        found += _errors(operation["responses"]["200"]["schema"], spec, shown)
    return [f"{method} {path}: {each}" for each in found]
