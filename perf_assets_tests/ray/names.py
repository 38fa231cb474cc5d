"""The metric names of Ray's own scripts, spelled out independently of the suites."""

PERCENTILES = ("p50", "p90", "p95", "p99")
STREAMS = ("http_streaming", "http_intermediate_streaming", "handle_streaming")
TIMED = [protocol + size for protocol in ("http", "grpc", "handle") for size in ("", "_1mb", "_10mb")]
LOADED = [
    protocol + workload + limit
    for protocol in ("http", "grpc", "handle")
    for workload in ("", "_model_comp")
    for limit in ("", "_100_max_ongoing_requests", "_800_max_ongoing_requests")
]
SERVE = {
    *(f"{case}_{p}_latency" for case in (*TIMED, "handle_choose_dispatch", *STREAMS) for p in PERCENTILES),
    *(f"{case}_{metric}" for case in LOADED for metric in ("avg_rps", "throughput_std")),
    *(f"{case}_{metric}" for case in STREAMS for metric in ("avg_tps", "throughput_std")),
}
HEALTH = (
    "autoscale_duration_s",
    "actual_replicas",
    "loops_per_second",
    "loop_duration_mean_s",
    "event_loop_delay_s",
    "num_asyncio_tasks",
    "deployment_state_update_mean_s",
    "application_state_update_mean_s",
    "proxy_state_update_mean_s",
    "proxy_state_update_std_s",
    "node_update_min_s",
    "handle_metrics_delay_mean_ms",
    "replica_metrics_delay_mean_ms",
    "process_memory_mb",
)
