"""A suite's options as Launchpad fields and resources."""

from typing import Any

import dagster as dg
from dagster._config import ConfigScalar, ConfigScalarKind

from perf_assets.benchmarks.options import Option, Options

# YAML reads 2.50 as 2.5 and 5:10 as 310, which cannot be undone. The Launchpad's complaint names this type.
_QUOTED = ConfigScalar("QuotedText", "text: put it in quotes", ConfigScalarKind.STRING)
TEXT = dg.ScalarUnion(_QUOTED, dg.Selector({"env": str}))


def config_schema(options: type[Options]) -> dict[str, dg.Field]:
    """A field that is null or empty text takes the value of its variable or profile."""
    return {name: _field(declared) for name, declared in options.declared().items()}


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
