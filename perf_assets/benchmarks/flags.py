"""A suite's options on a command line."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

import click

from perf_assets.benchmarks.options import Option, Options, SuiteOptions
from perf_assets.errors import BadInputError


def parameters_of(options: type[Options]) -> list[click.Parameter]:
    """The suite's own, then its resources', then those of every suite. Resources share a flag that both have."""
    declared: dict[str, Option] = {}
    for _, each in _on_command_line(options):
        declared.setdefault(_key(each), each)
    in_order = sorted(declared.values(), key=lambda each: each.name in SuiteOptions.declared())
    return list(map(_parameter, in_order))


def config_of(options: type[Options], parsed: Mapping[str, Any]) -> dict[str, Any]:
    """What click parsed, as `Options.of` takes it. Options that were not given are left out."""
    config: dict[str, Any] = {name: {} for name in options.resources()}
    for resource, declared in _on_command_line(options):
        if (value := parsed[_key(declared)]) not in (None, ()):
            (config[resource] if resource else config)[declared.name] = _configured(declared, value)
    return config


def parse(options: type[Options], text: str) -> dict[str, Any]:
    """The config that `text` gives when it is split as a shell would."""
    command = click.Command(None, params=parameters_of(options), add_help_option=False)
    try:
        return config_of(options, command.make_context(None, shlex.split(text)).params)
    except click.UsageError as error:
        raise BadInputError(error.format_message()) from None
    except ValueError as error:
        raise BadInputError(f"The options cannot be split into words: {error}.") from None


def _on_command_line(options: type[Options]) -> Iterator[tuple[str | None, Option]]:
    for resource, owner in [(None, options), *options.resources().items()]:
        yield from ((resource, each) for each in owner.declared().values() if each.flags)


def _key(declared: Option) -> str:
    return declared.flags[0].lstrip("-").replace("-", "_")


def _parameter(declared: Option) -> click.Parameter:
    key, many = _key(declared), declared.container is not None
    if declared.positional:
        metavar = f"[{declared.metavar or key.upper()}]{'...' * many}"
        return click.Argument([key], required=False, nargs=-1 if many else 1, metavar=metavar)
    if declared.item_type is bool:
        negation = f"/--no-{declared.flags[0][2:]}" if declared.default or declared.full is True else ""
        return click.Option([declared.flags[0] + negation, key], is_flag=True, default=None, help=declared.description)
    kind: Any = str if many else declared.item_type
    metavar = "NAME=VALUE" if declared.container is dict else "TEXT" if declared.item_type is str else "N"
    return click.Option(
        [*declared.flags, key],
        type=click.Choice(declared.choices, case_sensitive=False) if declared.choices else kind,
        multiple=many,
        metavar=None if declared.choices else declared.metavar or metavar,
        help=declared.description + " Repeat it for several." * many,
    )


def _configured(declared: Option, value: Any) -> Any:
    change = declared.from_cli or (lambda item: item)
    if declared.container is None:
        declared.check(value)
        return change(value)
    if declared.container is dict:
        if malformed := [pair for pair in value if "=" not in pair]:
            raise BadInputError(f"{declared.flags[0]}: {malformed[0]!r} is not NAME=VALUE.")
        return {name: change(item) for name, item in (pair.split("=", 1) for pair in value)}
    if declared.item_type is not str:
        value = declared.convert(",".join(value).split(","))
    declared.check(value)
    return list(map(change, value))
