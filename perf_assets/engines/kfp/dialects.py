"""What differs between KFP's REST APIs: v2beta1; and v1beta1, which kfp-tekton also serves as v1."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import kfp_server_api as api

from perf_assets.engines.kfp.packages import ARGO, IR, TEKTON, Format, Package

ApiName = Literal["v2beta1", "v1beta1", "v1"]
Fields = dict[str, Any]


@dataclass(frozen=True)
class Version:
    """An uploaded pipeline."""

    pipeline_id: str
    version_id: str


class V2:
    name: ApiName = "v2beta1"
    formats: tuple[Format, ...] = (IR,)
    """What it takes; first, what it is best given."""
    terminate = ":terminate"

    @cached_property
    def _plain(self) -> Any:
        return api.ApiClient().sanitize_for_serialization

    def in_namespace(self, namespace: str | None) -> Fields:
        return {"namespace": namespace}

    def in_experiment(self, experiment_id: str, namespace: str | None) -> Fields:
        return {"experiment_id": experiment_id, "namespace": namespace}

    def name_filter(self, operation: str, text: str) -> str:
        return json.dumps({"predicates": [self._plain(api.V2beta1Predicate(operation, "name", string_value=text))]})

    def run_filter(self, run_ids: Sequence[str]) -> str:
        wanted = api.V2beta1Predicate("IN", "run_id", string_values=api.PredicateStringValues(list(run_ids)))
        return json.dumps({"predicates": [self._plain(wanted)]})

    def versions(self, pipeline_id: str) -> tuple[str, Fields]:
        return f"/pipelines/{pipeline_id}/versions", {}

    def experiment(self, name: str, description: str, namespace: str | None) -> Any:
        return self._plain(api.V2beta1Experiment(display_name=name, description=description, namespace=namespace))

    def run(self, name: str, experiment_id: str, package: Package, version: Version | None) -> Any:
        run = api.V2beta1Run(
            display_name=name,
            experiment_id=experiment_id,
            runtime_config=api.V2beta1RuntimeConfig(parameters=package.arguments),
        )
        if version:
            run.pipeline_version_reference = api.V2beta1PipelineVersionReference(
                version.pipeline_id, version.version_id
            )
            return self._plain(run)
        spec, *platform = package.documents
        whole = {"pipeline_spec": spec, "platform_spec": platform[0]} if platform else spec
        return self._plain(run) | {"pipeline_spec": whole}


@dataclass(frozen=True)
class V1:
    name: ApiName
    formats: tuple[Format, ...]
    terminate = "/terminate"

    def in_namespace(self, namespace: str | None) -> Fields:
        return {"resource_reference_key.type": "NAMESPACE", "resource_reference_key.id": namespace} if namespace else {}

    def in_experiment(self, experiment_id: str, namespace: str | None) -> Fields:
        return {"resource_reference_key.type": "EXPERIMENT", "resource_reference_key.id": experiment_id}

    def name_filter(self, operation: str, text: str) -> str:
        return json.dumps({"predicates": [{"op": operation, "key": "name", "string_value": text}]})

    def run_filter(self, run_ids: Sequence[str]) -> str:
        return json.dumps({"predicates": [{"op": "IN", "key": "id", "string_values": {"values": list(run_ids)}}]})

    def versions(self, pipeline_id: str) -> tuple[str, Fields]:
        return "/pipeline_versions", {"resource_key.type": "PIPELINE", "resource_key.id": pipeline_id}

    def experiment(self, name: str, description: str, namespace: str | None) -> Any:
        owners = [_reference("NAMESPACE", namespace, "OWNER")] if namespace else []
        return {"name": name, "description": description, "resource_references": owners}

    def run(self, name: str, experiment_id: str, package: Package, version: Version | None) -> Any:
        references = [_reference("EXPERIMENT", experiment_id, "OWNER")]
        spec: Fields = {"parameters": [{"name": key, "value": value} for key, value in package.arguments.items()]}
        if package.format == IR:
            spec = {"runtime_config": {"parameters": package.arguments}}
        if version:
            references.append(_reference("PIPELINE_VERSION", version.version_id, "CREATOR"))
        else:
            spec["pipeline_manifest" if package.format == IR else "workflow_manifest"] = package.text
        return {"name": name, "resource_references": references, "pipeline_spec": spec}


def _reference(kind: str, identity: str, relationship: str) -> Fields:
    return {"key": {"type": kind, "id": identity}, "relationship": relationship}


Dialect = V1 | V2
# Early releases of kfp-tekton serve v1beta1.
DIALECTS: dict[str, Dialect] = {
    "v2beta1": V2(),
    "v1beta1": V1("v1beta1", (ARGO, IR, TEKTON)),
    "v1": V1("v1", (TEKTON,)),
}
