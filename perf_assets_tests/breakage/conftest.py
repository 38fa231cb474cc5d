from perf_assets_tests.pipelines.conftest import no_real_cluster, server

__all__ = ["no_real_cluster", "server"]
