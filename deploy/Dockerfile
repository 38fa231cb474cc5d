# One image for the webserver, the daemon, the code server and run pods. Build it from the repository's root:
#   docker build --file deploy/Dockerfile --tag IMAGE .
FROM python:3.11-slim-bookworm

# Java and ps are for the Spark engine; the fonts are for charts.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends fonts-liberation openjdk-17-jre-headless procps \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/perf-assets
COPY pyproject.toml constraints.txt README.md ./
COPY perf_assets perf_assets
RUN pip install --no-cache-dir --constraint constraints.txt '.[kubernetes]'

ENV DAGSTER_HOME=/opt/dagster/dagster_home DAGSTER_DISABLE_TELEMETRY=1 PERF_ASSETS_DATA=/data
# On the shared volume, so that the trace engine is compiled once and not in every run's pod.
ENV NUMBA_CACHE_DIR=/data/cache/numba
RUN useradd --uid 1000 --create-home perf-assets \
    && install --directory --owner 1000 --group 1000 "$DAGSTER_HOME" "$PERF_ASSETS_DATA"
USER 1000:1000
WORKDIR /home/perf-assets

CMD ["perf-assets", "--help"]
