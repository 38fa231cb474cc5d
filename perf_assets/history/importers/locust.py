"""The `_stats.csv` of `locust --csv`: one load test, with a row per endpoint."""

from itertools import chain

from perf_assets.delimited import column_key
from perf_assets.errors import BadInputError
from perf_assets.history.importers.numbers import decimal_mark, read_number
from perf_assets.history.importers.result import Result
from perf_assets.history.importers.sheet import Sheet, at_line

FORMAT = "locust"
LATENCIES = {"average_response_time": "mean", "median_response_time": "p50", "95": "p95", "99": "p99"}
_NUMBERS = ("request_count", "failure_count", "requests_s", *LATENCIES)


def recognises(names: list[str]) -> bool:
    return {"name", "request_count", "failure_count", "average_response_time"} <= set(map(column_key, names))


def read(sheet: Sheet) -> list[Result]:
    result = Result(FORMAT, default_suite=FORMAT)
    keys = list(map(column_key, sheet.header.names))
    rows = [(line, dict(zip(keys, cells, strict=False))) for line, cells in sheet.filled_rows()]
    decimal = decimal_mark(chain.from_iterable((row.get(key, "") for key in _NUMBERS) for _, row in rows))
    for line, row in rows:
        try:
            numbers = {key: read_number(row.get(key, ""), decimal, sheet.header.separator) for key in _NUMBERS}
        except BadInputError as fault:
            raise at_line(line, fault) from None
        except ValueError:
            raise BadInputError(f"line {line}: a count or a time is not a number. Import Locust's own file.") from None
        if not row["name"] or not (requests := numbers["request_count"]):
            continue
        endpoint = f"{row.get('type', '')} {row['name']}".strip()
        for key, statistic in LATENCIES.items():
            result.add(f"{endpoint} {statistic}", numbers[key], "ms", "lower", sample_size=int(requests))
        result.add(f"{endpoint} rate", numbers["requests_s"], "requests/s", "higher")
        result.add(f"{endpoint} failure_ratio", (numbers["failure_count"] or 0) / requests, None, "lower")
    return [result]
