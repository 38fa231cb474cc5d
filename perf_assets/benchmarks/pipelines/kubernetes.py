"""The parts of Kubernetes objects that Tekton's and Argo's readers share."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any

import msgspec
from msgspec import field

from perf_assets.benchmarks.model import fingerprint

Time = Annotated[datetime, msgspec.Meta(tz=True)] | None


class Fields(msgspec.Struct, rename="camel"):
    pass


class Reference(Fields):
    """To an owner, a child, a template or a skipped task."""

    name: str = ""
    kind: str = "TaskRun"
    uid: str | None = None
    pipeline_task_name: str | None = None
    reason: str | None = None


class Metadata(Fields):
    name: str = ""
    generate_name: str = ""
    namespace: str | None = None
    uid: str | None = None
    resource_version: str | int | None = None
    creation_timestamp: Time = None
    labels: dict[str, Any] | None = None
    annotations: dict[str, Any] | None = None
    owner_references: list[Reference] | None = None


class KubernetesObject(Fields):
    kind: str = ""
    metadata: Metadata = field(default_factory=Metadata)

    @property
    def name(self) -> str:
        return self.metadata.name or self.metadata.generate_name.rstrip("-")

    @property
    def began(self) -> datetime | None:
        return self.metadata.creation_timestamp

    @property
    def progress(self) -> tuple[int, ...]:
        """Greater in a later capture of the same object."""
        return ()

    @property
    def identity(self) -> str:
        """Its uid. People strip that from files, and a name alone can be used again."""
        if self.metadata.uid:
            return self.metadata.uid
        began = self.began and self.began.timestamp()
        return f"{self.name}-{fingerprint({'kind': self.kind, 'namespace': self.metadata.namespace, 'began': began})}"

    def label(self, key: str) -> str | None:
        value = (self.metadata.labels or {}).get(key)
        return None if value is None else str(value)

    def annotation(self, key: str) -> str | None:
        value = (self.metadata.annotations or {}).get(key)
        return None if value is None else str(value)


class Execution(Fields):
    started_at: Time = None
    finished_at: Time = None
    reason: str | None = None


class ContainerState(Fields):
    running: Execution | None = None
    terminated: Execution | None = None


class ContainerStatus(Fields):
    name: str = ""
    state: ContainerState = field(default_factory=ContainerState)


class _PodStatus(Fields):
    container_statuses: list[ContainerStatus] | None = None


class Pod(KubernetesObject):
    status: _PodStatus | None = None

    @property
    def containers(self) -> list[ContainerStatus]:
        return (self.status and self.status.container_statuses) or []

    @property
    def progress(self) -> tuple[int, ...]:
        return (sum(container.state.terminated is not None for container in self.containers),)


def first_to_last(states: Iterable[ContainerState]) -> tuple[datetime | None, datetime | None]:
    """From the first start to the last end of the containers that have ended."""
    ended = [state.terminated for state in states if state.terminated]
    # The kubelet dates a container that could not be started in 1970.
    starts = [each.started_at for each in ended if each.started_at and each.started_at.year > 1970]
    return min(starts, default=None), max((each.finished_at for each in ended if each.finished_at), default=None)
