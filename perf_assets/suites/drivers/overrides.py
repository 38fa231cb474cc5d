"""Changes the settings of an app's deployments before it is deployed.

Serve's public way to do that is a config file, which replaces every other app on the cluster. So this edits the
deployments that the app is bound from.
"""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

from ray.serve import Application, Deployment
from ray.serve.config import AutoscalingConfig

from perf_assets.benchmarks.ray.serve_options import AppOptions
from perf_assets.errors import BadInputError

NOT_SETTINGS = ("_", "self", "func_or_class", "name", "version")
SETTINGS = [name for name in inspect.signature(Deployment.options).parameters if not name.startswith(NOT_SETTINGS)]


def override(app: Application, overrides: Mapping[str, Any]) -> None:
    """Each key is `DEPLOYMENT.SETTING`, with more dots for a part of it. An app's only deployment needs no name."""
    nodes = list(dict.fromkeys(_applications(app)))
    names = list(dict.fromkeys(node._bound_deployment.name for node in nodes))
    changes: dict[str, dict[tuple[str, ...], Any]] = {name: {} for name in names}
    for key, value in overrides.items():
        name, path = _split(key, names)
        changes[name][path] = value
    for node in nodes:
        if changed := changes[node._bound_deployment.name]:
            node._bound_deployment = _changed(node._bound_deployment, changed)


def refuse_if_too_large(app: Application, resources: Mapping[str, float]) -> None:
    """Serve would wait for ever for replicas that a cluster with these `resources` cannot hold."""
    deployments = [node._bound_deployment for node in dict.fromkeys(_applications(app))]
    for resource, setting, default in ("CPU", "num_cpus", 1), ("GPU", "num_gpus", 0):
        needs = (_first_replicas(each) * (each.ray_actor_options or {}).get(setting, default) for each in deployments)
        if (needed := round(sum(needs), 4)) > (present := resources.get(resource, 0)):
            raise BadInputError(
                f"The app's replicas reserve {needed:g} {resource}s, and this machine has {present:g}. Reserve less "
                f"with {AppOptions.named('overrides')}, as in {deployments[-1].name}.ray_actor_options.{setting}=0."
            )


def _first_replicas(deployment: Deployment) -> int:
    scaling = deployment._deployment_config.autoscaling_config
    return int(scaling.initial_replicas or scaling.min_replicas if scaling else deployment.num_replicas)


def _applications(value: object) -> Iterator[Application]:
    if isinstance(value, Application):
        yield value
        yield from _applications([value._bound_deployment.init_args, value._bound_deployment.init_kwargs])
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _applications(item)


def _split(key: str, names: list[str]) -> tuple[str, tuple[str, ...]]:
    name = next((name for name in names if key.startswith(f"{name}.")), None)
    path = tuple((key.removeprefix(f"{name}.") if name else key).split("."))
    if name is None and (len(names) > 1 or (len(path) > 1 and path[0] not in SETTINGS)):
        raise _refusal(f"{key} names no deployment. Begin it with one of {', '.join(names)}")
    if path[0] not in SETTINGS:
        raise _refusal(f"a deployment has no setting {path[0]}. Choose from {', '.join(SETTINGS)}")
    return name or names[0], path


def _changed(deployment: Deployment, changes: Mapping[tuple[str, ...], Any]) -> Deployment:
    settings: dict[str, Any] = {}
    for (setting, *parts), value in changes.items():
        # Serve passes over an unknown key of this setting.
        if (
            setting == "autoscaling_config"
            and parts
            and parts[0] not in inspect.signature(AutoscalingConfig).parameters
        ):
            raise _refusal(f"a deployment has no setting {setting}.{parts[0]}")
        settings[setting] = _with_part(settings.get(setting, _current(deployment, setting)), parts, value)
    if isinstance(settings.get("num_replicas"), int):
        # Autoscaling would otherwise win over the number, without a word.
        settings.setdefault("autoscaling_config", None)
    try:
        return deployment.options(**settings)
    except (ValueError, TypeError) as error:
        raise _refusal(f"{deployment.name}: {' '.join(str(error).split())[:300]}") from None


def _current(deployment: Deployment, setting: str) -> Any:
    value = getattr(deployment, setting, None) or getattr(deployment._deployment_config, setting, None)
    dump = getattr(value, "model_dump", None) or getattr(value, "dict", None)
    return dump(exclude_unset=True) if dump else value


def _with_part(whole: Any, parts: list[str], value: Any) -> Any:
    if not parts:
        return value
    whole = whole if isinstance(whole, dict) else {}
    return whole | {parts[0]: _with_part(whole.get(parts[0]), parts[1:], value)}


def _refusal(cause: str) -> BadInputError:
    return BadInputError(f"{AppOptions.named('overrides')}: {cause}.")
