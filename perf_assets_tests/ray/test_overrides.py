"""The user's own app, before it is deployed."""

import pytest

from perf_assets.errors import BadInputError
from perf_assets.suites import find_suite

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::pydantic.PydanticDeprecatedSince20")]
SERVE = find_suite("serve")


def overridden(settings, cpus=100):
    from ray import serve

    from perf_assets.suites.drivers.overrides import override, refuse_if_too_large

    @serve.deployment(autoscaling_config={"min_replicas": 2, "max_replicas": 8}, user_config={"batch": 1, "top": 5})
    class Model:
        pass

    @serve.deployment(ray_actor_options={"num_cpus": 2, "memory": 10**8})
    class Gateway:
        pass

    app = Gateway.bind(models={"first": [model := Model.bind()]})
    override(app, SERVE.parse(f"--app shop:app {settings}").override_values())
    refuse_if_too_large(app, {"CPU": cpus})
    return app._bound_deployment, model._bound_deployment


def test_a_part_of_a_setting_changes_and_the_rest_stays():
    gateway, model = overridden(
        "--set Model.user_config.batch=8 --set Model.autoscaling_config.max_replicas=4 "
        "--set Gateway.ray_actor_options.num_cpus=0.5 --set Gateway.max_ongoing_requests=50"
    )
    scaling = model._deployment_config.autoscaling_config
    assert (model.user_config, model.max_ongoing_requests) == ({"batch": 8, "top": 5}, 5)
    assert (scaling.min_replicas, scaling.max_replicas) == (2, 4)
    assert (gateway.ray_actor_options, gateway.max_ongoing_requests) == ({"num_cpus": 0.5, "memory": 10**8}, 50)


def test_an_app_that_the_machine_cannot_hold_is_refused_at_once():
    with pytest.raises(
        BadInputError, match=r"reserve 4 CPUs, and this machine has 3.*Model.ray_actor_options.num_cpus"
    ):
        overridden("", cpus=3)
    overridden("--set Model.ray_actor_options.num_cpus=0.5", cpus=3)


def test_a_fixed_number_of_replicas_turns_autoscaling_off():
    _, model = overridden("--set Model.num_replicas=3")
    assert (model.num_replicas, model._deployment_config.autoscaling_config) == (3, None)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("--set num_replicas=2", "Begin it with one of Gateway, Model"),
        ("--set Modle.num_replicas=2", "names no deployment"),
        ("--set Model.replicas=2", "no setting replicas. Choose from num_replicas"),
        ("--set Model.max_ongoing_requests=many", "Model: .*max_ongoing_requests"),
        ("--set Model.autoscaling_config.max_replica=2", "no setting autoscaling_config.max_replica"),
        ("--set Model.user_config={", "is not YAML"),
    ],
)
def test_a_wrong_override_is_refused(settings, message):
    with pytest.raises(BadInputError, match=message):
        overridden(settings)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--app shop.py:app", "Give MODULE:APP"),
        ("--app shop", "Give MODULE:APP"),
        ("--app shop:app --pair 5:5", r"--pair .* is for the built-in cases"),
        ("--concurrency 8", r"--concurrency .* needs --app"),
        ("--set num_replicas=2", r"--set .* needs --app"),
    ],
)
def test_options_of_the_other_mode_are_refused(options, message):
    with pytest.raises(BadInputError, match=message):
        SERVE.parse(options)
