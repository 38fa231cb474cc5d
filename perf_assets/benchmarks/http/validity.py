"""The reasons for which a stage's numbers are no measurement of the service. Each function gives one, or None."""

from collections.abc import Sequence

from perf_assets.benchmarks.http.generator import OUT_OF_SOCKETS, SHORTEST_PAUSE_S
from perf_assets.benchmarks.http.options import LoadOptions
from perf_assets.benchmarks.http.queueing import MOST_QUEUE_GROWTH
from perf_assets.benchmarks.http.tally import Tally
from perf_assets.text import counted

MOST_BUSY_SHARE = 0.9


def client_limit(tally: Tally) -> str | None:
    """The generator had no sockets or no time to spare, or was held up for long enough to shape the result."""
    if any(reason == OUT_OF_SOCKETS for _, reason in tally.errors):
        return "The load generator was the limit: it ran out of open files (ulimit -n) or local ports."
    if tally.busy_share > MOST_BUSY_SHARE:
        return (
            f"The load generator was the limit: it was running or waiting for a CPU {min(1, tally.busy_share):.0%} of "
            f"the time. Give it more CPUs and {LoadOptions.named('processes')}, or less load."
        )
    # At a rate, a pause delays the requests that fall due in it. One in a hundred is enough to make the p99.
    harmless_s = max(SHORTEST_PAUSE_S, tally.latency.percentile(99) / 2000) if tally.latency.count else 0
    late_s = sum(max(0, pause_s - harmless_s) for pause_s in tally.pauses_s) / tally.processes
    if tally.latency.count and late_s > tally.stage.duration_s * (0.01 if tally.stage.rate else 0.1):
        return (
            f"The load generator was the limit: it was held up for as long as {max(tally.pauses_s) * 1000:,.0f} ms, "
            "so the tail would be its own. Run it on a machine that is less busy."
        )
    return None


def too_many_errors(tally: Tally, most_percent: float) -> str | None:
    errors = tally.errors or tally.warm_up_errors
    if tally.latency.count and tally.error_percent <= most_percent and not tally.stopped_early:
        return None
    if not errors:
        return f"No request began within the measurement. Give a longer {LoadOptions.named('duration_s')}."
    [((_, reason), _)] = errors.most_common(1)
    if not tally.timeline:
        return f"Every request failed: {reason}.{_advice(reason)}"
    if tally.error_percent <= most_percent:
        return f"The first requests all failed: {reason}.{_advice(reason)}"
    return (
        f"{tally.error_percent:.3g} % of the requests failed, mostly with: {reason}. "
        f"The limit is {most_percent:g} %, from {LoadOptions.named('max_error_percent')}.{_advice(reason)}"
    )


def broken_request(tally: Tally, names: Sequence[str]) -> str | None:
    """A rare request that always fails stays within the error limit, and would only lose its metrics."""
    for (index, reason), count in tally.errors.most_common():
        if not tally.by_request[index].count:
            return f"The request {names[index]} never succeeded: {reason}, {counted(count, 'time')}.{_advice(reason)}"
    return None


def slow_tail(tally: Tally, limit_ms: float) -> str | None:
    if tally.latency.count and (p99_ms := tally.latency.percentile(99)) > limit_ms:
        return f"The p99 was {p99_ms:,.4g} ms, above the limit of {limit_ms:g} ms."
    return None


def overload(tally: Tally, most_growth: float = MOST_QUEUE_GROWTH) -> str | None:
    """At a rate: requests were left unsent, or the wait grew for as long as the stage lasted."""
    stage = tally.stage
    if not stage.rate or not (tally.unsent or tally.queue_growth > most_growth):
        return None
    answered = tally.answered / stage.duration_s
    reason = f"The rate of {stage.rate:,.6g} a second was not held: {answered:,.4g} a second were answered"
    if tally.unsent:
        reason += f", and {tally.unsent:,} requests were never sent."
    else:
        reason += ", and the wait kept growing, so the latencies would depend on the run's length."
    if tally.ran_out_of_connections:
        reason += f" All {stage.connections:,} connections that {LoadOptions.named('concurrency')} allows were in use."
    return reason


def _advice(reason: str) -> str:
    if reason.startswith("certificate"):
        return f" Give a private CA's certificate as {LoadOptions.named('ca_file')}."
    if reason.startswith("status 3"):
        return f" Redirects are not followed: give the final URL, or that status as {LoadOptions.named('ok_statuses')}."
    return ""
