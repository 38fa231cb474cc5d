"""A suite's options as Launchpad fields and resources."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import dagster as dg
from dagster._config import ConfigScalar, ConfigScalarKind

from perf_assets.benchmarks.options import Option, Options
from perf_assets.errors import NotConfiguredError

OptionsT = TypeVar("OptionsT", bound=Options)

# YAML reads 2.50 as 2.5 and 5:10 as 310, which cannot be undone. The Launchpad's complaint names this type.
_QUOTED = ConfigScalar("QuotedText", "text: put it in quotes", ConfigScalarKind.STRING)
TEXT = dg.ScalarUnion(_QUOTED, dg.Selector({"env": str}))


def config_schema(options: type[OptionsT], check: Callable[[OptionsT], object] = lambda options: None) -> Any:
    """A field that is null or empty text takes the value of its variable or profile."""

    def checked(config: dict[str, Any]) -> dict[str, Any]:
        # What is missing may be set where the run executes, and "Materialize all" skips a suite that lacks it.
        with suppress(NotConfiguredError):
            check(options.of(config))
        return config

    shape: Any = dg.Shape({name: _field(declared) for name, declared in options.declared().items()})
    # Dagster calls this before it stores a run, so a refused secret is not kept. Shape cannot be subclassed.
    shape.post_process = checked
    return shape


def resource_definition(system: type[Options]) -> dg.ResourceDefinition:
    return dg.ResourceDefinition(lambda context: context.resource_config, config_schema(system), system.__doc__)


def _field(declared: Option) -> dg.Field:
    kind: Any = TEXT if declared.item_type is str else declared.item_type
    description = declared.description
    if declared.choices:
        description += f" Choose from {', '.join(declared.choices)}."
    elif declared.item_type is str and declared.container is not dict:
        description += ' Put text in quotes if it looks like a number or a time: "2.50", "5:10".'
    if declared.container is dict:
        kind = dg.Map(str, dg.Any)
    elif declared.container is tuple:
        kind = [kind]
    default = declared.fixed_default
    if isinstance(default, tuple):
        default = list(default)
    elif default is None and kind is TEXT:
        # The Launchpad hides a null, and shows this as a pair of quotes to type between.
        default = ""
    return dg.Field(dg.Noneable(kind), default_value=default, description=description)
