"""Spark as a resource."""

import shlex
from typing import TYPE_CHECKING

import dagster as dg
from pydantic import Field

from perf_assets.engines.spark.cluster import Cluster, parse_settings
from perf_assets.errors import BadInputError
from perf_assets.settings import variable

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


class SparkResource(dg.ConfigurableResource["SparkResource"]):
    """dagster-pyspark's lazy session, opened in a child process by a run that uses it."""

    master: str | None = Field(
        default=None,
        description="Such as local[4] or spark://host:7077. By default PERF_ASSETS_SPARK_MASTER, else this machine.",
    )
    settings: dict[str, str] = Field(
        default={},
        description='Spark properties, such as spark.cores.max: "64", on top of those in PERF_ASSETS_SPARK_CONF. '
        "Runs record them, so keep secrets in that variable or in spark-defaults.conf.",
    )
    timeout_s: float = Field(
        default=300, ge=1, le=86_400, description="Seconds to wait while no executor takes a task."
    )

    def cluster(self, local_threads: int) -> Cluster:
        try:
            pairs = shlex.split(dg.EnvVar("PERF_ASSETS_SPARK_CONF").get_value() or "")
        except ValueError as error:
            raise BadInputError(f"PERF_ASSETS_SPARK_CONF cannot be split into settings: {error}.") from None
        settings = parse_settings(pairs) | self.settings
        master = self.master or settings.get("spark.master") or variable("PERF_ASSETS_SPARK_MASTER")
        return Cluster((master or "").strip() or f"local[{local_threads}]", settings, self.timeout_s)

    @staticmethod
    def open_session(spark_config: dict[str, str]) -> "SparkSession":
        from dagster_pyspark import LazyPySparkResource

        session: SparkSession = LazyPySparkResource(spark_config=spark_config).spark_session
        return session
