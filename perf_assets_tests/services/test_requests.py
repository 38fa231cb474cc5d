"""From options and files to the bytes that are sent."""

import json
from collections import Counter

import pytest

import perf_assets
from perf_assets.benchmarks.http.mix import read_mix
from perf_assets.errors import BadInputError
from perf_assets.suites.http import suite

URL = "http://127.0.0.1:8000"
AGENT = f"User-Agent: perf-assets/{perf_assets.__version__}"
YAML = """\
- name: café
  weight: 3
  path: /search?q=a b
  headers: {X-Cache: no, X-Version: 1.10}
- path: /orders
  body: {"item": 17, "note": "😀"}
  ok_status: [201, 409]
"""
AS_JSON = [
    {"name": "café", "weight": 3, "path": "/search?q=a b", "headers": {"X-Cache": "no", "X-Version": "1.10"}},
    {
        "name": None,
        "weight": 1.0,
        "body_file": None,
        "path": "/orders",
        "body": {"item": 17, "note": "😀"},
        "ok_status": [201, 409],
    },
]


def target(words):
    options = suite.parse(words)
    return read_mix(options).target(options.url)


def lines(request):
    return request.message.decode().split("\r\n")


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "requests.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return f"{URL}/api/ --requests-file {tmp_path}/requests.yaml"

    return save


def test_defaults_are_a_gentle_get():
    options = suite.parse("https://[::1]")
    assert (options.offered_rate, options.duration_s) == (10, 10)
    found = target("https://[::1]")
    assert (found.host, found.port, found.tls) == ("::1", 443, True)
    assert lines(found.requests[0]) == ["GET / HTTP/1.1", "Host: [::1]", AGENT, "", ""]


def test_a_body_makes_a_post_and_headers_replace_the_defaults(tmp_path):
    (tmp_path / "body").write_bytes(b"\xff\r\n")
    [request] = target(f"{URL}/é%20x#top --body-file {tmp_path}/body -H host:shop -H 'user-agent: me'").requests
    head = b"POST /%C3%A9%20x HTTP/1.1\r\nContent-Length: 3\r\nhost: shop\r\nuser-agent: me\r\n\r\n"
    assert request.message == head + b"\xff\r\n"


def test_variables_are_filled_in_only_on_the_wire(monkeypatch):
    monkeypatch.setenv("KEY", "a&b/c\n")
    options = suite.parse(f"{URL}/?api_key=${{KEY}} -H 'Authorization: Bearer ${{KEY}}'")
    mix = read_mix(options)
    sent = lines(mix.target(options.url).requests[0])
    assert (sent[0], sent[3]) == ("GET /?api_key=a%26b%2Fc HTTP/1.1", "Authorization: Bearer a&b/c")
    assert "b/c" not in repr([options, mix, mix.target(options.url)])


@pytest.mark.parametrize(("value", "problem"), [("", "not set"), ("a\r\nX-Admin: 1", "line break")])
def test_a_variable_must_hold_one_line(monkeypatch, value, problem):
    monkeypatch.setenv("KEY", value)
    with pytest.raises(BadInputError, match=problem):
        target(f"{URL} -H 'X-Api-Key: ${{KEY}}'")


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (f"{URL} -H 'Authorization: Bearer hunter2'", "would be stored"),
        (f"{URL} -H 'x-api-key: hunter2'", "would be stored"),
        (f"{URL} -H 'Cookie: id=hunter2'", "would be stored"),
        (f"{URL} -H 'Authorization Bearer hunter2'", "needs a colon"),
        (f"{URL} -H 'Bearer hunter2: x'", "one word"),
        (f"{URL}/?access_token=hunter2", "would be stored"),
        ("http://me:hunter2@127.0.0.1/", "would be stored"),
        ("me:hunter2@127.0.0.1/", "whole address"),
        ("127.0.0.1:8000", "whole address"),
        ("ftp://127.0.0.1", "whole address"),
        ("http://127.0.0.1:99999", "whole address"),
        ("http://${HOST}/", "whole address"),
        ("", "Give the service's URL"),
        (f"{URL} -H 'A: 1\nB: 2'", "line break"),
        (f"{URL} -H 'A: 1' -H 'a: 2'", "twice"),
        (f"{URL} -H 'Content-Length: 5'", "follows from the body"),
        (f"{URL} -X 'GET /other'", "no HTTP method"),
        (f"{URL} --find-capacity", "go together"),
        (f"{URL} --rate nan", "Give a number"),
        (f"{URL} --body a --body-file b", "not both"),
    ],
)
def test_bad_options_are_refused_without_quoting_a_secret(words, problem):
    with pytest.raises(BadInputError, match=problem) as raised:
        suite.parse(words)
    assert "hunter2" not in str(raised.value)


def test_a_file_gives_each_request_its_own_bytes_and_share(saved):
    found = target(saved(YAML) + " -H 'x-cache: yes'")
    search, order = found.requests
    assert lines(search)[0] == "GET /api/search?q=a%20b HTTP/1.1"
    assert lines(search)[3:] == ["X-Cache: no", "X-Version: 1.10", "", ""]
    assert lines(order)[0] == "POST /api/orders HTTP/1.1"
    body = '{"item": 17, "note": "😀"}'
    assert lines(order)[3:] == ["Content-Length: 28", "Content-Type: application/json", "x-cache: yes", "", body]
    assert (search.ok_statuses, order.ok_statuses) == (set(range(200, 300)), {201, 409})
    assert Counter(found.order[:8]) == {0: 6, 1: 2}


@pytest.mark.parametrize(
    "content",
    [
        YAML.replace("\n", "\r\n").encode("utf-8-sig"),
        YAML.replace("3", "30E-1").encode("utf-16"),
        "---\n# Our traffic\n\n" + YAML.replace("é", "e\N{COMBINING ACUTE ACCENT}"),
        json.dumps(AS_JSON, indent="\t"),
    ],
    ids=["windows", "utf-16", "comments and NFD", "json"],
)
def test_a_file_as_people_save_it_gives_the_same_requests(saved, content):
    expected = read_mix(suite.parse(saved(YAML)))
    found = read_mix(suite.parse(saved(content)))
    assert (found.requests, found.digest) == (expected.requests, expected.digest)
    assert [request.name for request in found.requests] == ["café", "POST /orders"]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("", "holds no list"),
        ("- name:\N{NO-BREAK SPACE}a\n  path: /a", "line 2: .* It has no-break spaces"),
        ("- /search", "line 1: Write a list"),
        ("- path: http://127.0.0.2/", "line 1: a path begins with /"),
        ("- path: /a\n  wieght: 2", "line 2: there is no key 'wieght'"),
        ("- path: /a\n  path: /b", "line 2: path is given twice"),
        ("- path: /a\n- path: /a", "line 2: a second request is named 'GET /a'"),
        ("- weight: 1,5", "the weight is '1,5'"),
        ("- weight: 0", "the weight is '0'"),
        ("- weight: nan", "the weight is 'nan'"),
        ("- method: POST.", "no HTTP method"),
        ('- name: "a\\e[32m"', "control character"),
        ("- ok_status: 2xx", "ok_status is a status"),
        ("- body: {item: 17}", "write the body as JSON"),
        ("- body_file: missing.json", "cannot read .*missing.json"),
        ("- headers: {Authorization: hunter2}", "would be stored"),
        ('- headers: {Authorization: "hunter2}', "not YAML or JSON"),
        (b"- name: caf\xe9", "not UTF-8"),
        pytest.param("- {}\n" * 51, "the limit is 50", id="long"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(saved, content, problem):
    with pytest.raises(BadInputError, match=problem) as raised:
        target(saved(content))
    assert "hunter2" not in str(raised.value)
