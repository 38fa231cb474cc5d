"""A suite's options, declared once for its profiles, its Launchpad fields and its command line.

Standard library only: options also travel to Ray clusters.
"""

import json
import unicodedata
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, field, fields, replace
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Self, Union, get_args, get_origin, get_type_hints

from perf_assets import settings
from perf_assets.errors import BadInputError, NotConfiguredError

_SAME: Any = object()
TRUTH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


@dataclass(frozen=True)
class Option:
    """One declared option. `name`, `container`, `item_type` and `choices` come from the field's annotation."""

    default: Any
    meaning: str
    full: Any = _SAME
    """The value in the full profile, if it differs."""
    least: float | None = None
    """By default a number must be above zero."""
    most: float = 1_000_000
    series: bool = True
    """Whether runs that differ in it form different series."""
    variable: str | None = None
    """The environment variable that gives it where it is left out."""
    flag: str | None = None
    """Its spellings on the command line, apart by spaces. By default its name; empty for the Launchpad only."""
    positional: bool = False
    metavar: str | None = None
    from_cli: Callable[[Any], Any] | None = None
    """Changes a value from the command line before it becomes the run's config."""
    name: str = ""
    container: type | None = None
    item_type: type = str
    choices: tuple[str, ...] = ()

    @property
    def flags(self) -> list[str]:
        return [f"--{self.name.replace('_', '-')}"] if self.flag is None else self.flag.split()

    @property
    def named(self) -> str:
        """How a message names it, to readers of the terminal and of the UI."""
        on_command_line = [self.metavar or self.name.upper()] if self.positional else self.flags
        return f"{on_command_line[0]} ({self.name} in the Launchpad)" if on_command_line else self.name

    @property
    def fixed_default(self) -> Any:
        """The default; None if that depends on the profile or on a variable."""
        return self.default if self.full is _SAME and not self.variable else None

    def default_in(self, profile: str) -> Any:
        return self.full if profile == "full" and self.full is not _SAME else self.default

    @property
    def description(self) -> str:
        if self.full is not _SAME:
            return f"{self.meaning} quick: {_shown(self.default)}; full: {_shown(self.full)}."
        defaults = [self.variable] if self.variable else []
        if self.default not in (None, (), {}) and self.item_type is not bool:
            defaults.append(_shown(self.default))
        return f"{self.meaning} Default: {', else '.join(defaults)}." if defaults else self.meaning

    def convert(self, value: Any) -> Any:
        """`value`, from a run's config or a variable, in the declared type."""
        if self.container is dict:
            return {str(key): self._convert_item(item) for key, item in value.items()}
        if self.container is tuple:
            return tuple(dict.fromkeys(map(self._convert_item, value)))
        return self._convert_item(value)

    def _convert_item(self, item: Any) -> Any:
        if isinstance(item, dict) and item.keys() == {"env"}:
            name = item["env"]
            if (item := settings.variable(name)) is None:
                raise NotConfiguredError(f"{self.named} is to come from the variable {name}, which is not set.")
        if self.item_type is str and not isinstance(item, str):
            return json.dumps(item)
        try:
            return TRUTH[str(item).lower()] if self.item_type is bool else self.item_type(item)
        except (KeyError, ValueError):
            kind = {bool: "true or false", int: "a whole number"}.get(self.item_type, "a number")
            raise BadInputError(f"{self.named} is {item!r}. Give {kind}.") from None

    def check(self, value: Any) -> None:
        if value is None or self.container is dict:
            return
        if value == () and self.default:
            raise BadInputError(f"{self.named} is empty. Give at least one, or leave it out.")
        for item in value if self.container else [value]:
            if self.choices and item not in self.choices:
                raise BadInputError(f"{self.named} cannot be {item!r}. Choose from {', '.join(self.choices)}.")
            if isinstance(item, str) and not item.strip() and item != self.default:
                raise BadInputError(f"{self.named} is empty. Is a variable unset?")
            if self.item_type in (int, float):
                self._check_range(item)

    def _check_range(self, number: float) -> None:
        is_enough = number > 0 if self.least is None else number >= self.least
        if not (is_enough and number <= self.most):
            least = "above 0, up" if self.least is None else f"from {self.least:g}"
            raise BadInputError(f"{self.named} is {number}. Give a number {least} to {self.most:,}.")


def _shown(value: Any) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(_shown, value))
    return f"{value:g}" if isinstance(value, float) else str(value)


def option(default: Any, meaning: str, **rules: Any) -> Any:
    """A field of an `Options` class. `rules` are the fields of `Option`."""
    return field(default_factory=lambda: copy(default), metadata={"option": Option(default, meaning, **rules)})


def resource(system: type["Options"]) -> Any:
    """A field that holds an outside system's options. In the Launchpad they are a resource of the field's name."""
    return field(default_factory=system, metadata={"resource": system})


def absolute(path: str) -> str:
    """For `from_cli`, so that the UI can launch the run again. A link stays a link, as a venv's Python must."""
    return str(Path(path).expanduser().absolute())


def _annotated(declared: Option, name: str, annotation: Any) -> Option:
    if get_origin(annotation) in (Union, UnionType):
        [annotation] = (member for member in get_args(annotation) if member is not NoneType)
    container = get_origin(annotation) if get_origin(annotation) in (tuple, dict) else None
    item = get_args(annotation)[container is dict] if container else annotation
    choices = get_args(item) if get_origin(item) is Literal else ()
    return replace(declared, name=name, container=container, item_type=str if choices else item, choices=choices)


@dataclass(frozen=True)
class Options:
    """A subclass declares its fields with `option` and `resource`. Without arguments it is the quick profile."""

    given: frozenset[str] = field(default=frozenset(), compare=False, repr=False, kw_only=True)
    """The options to which `of` was given something other than their default."""

    def __post_init__(self) -> None:
        for name, declared in self.declared().items():
            declared.check(getattr(self, name))

    @classmethod
    @cache
    def declared(cls) -> dict[str, Option]:
        annotations = get_type_hints(cls)
        found = {each.name: each.metadata["option"] for each in fields(cls) if "option" in each.metadata}
        return {name: _annotated(declared, name, annotations[name]) for name, declared in found.items()}

    @classmethod
    def resources(cls) -> dict[str, type["Options"]]:
        return {each.name: each.metadata["resource"] for each in fields(cls) if "resource" in each.metadata}

    @classmethod
    def named(cls, name: str) -> str:
        return cls.declared()[name].named

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> Self:
        """Each option from `config`, else its variable, else the profile. A resource's are under its name."""
        if unknown := config.keys() - cls.declared().keys() - cls.resources().keys():
            raise BadInputError(f"There is no option {min(unknown)!r}. Choose from {', '.join(cls.declared())}.")
        profile = config.get("profile") or "quick"
        values: dict[str, Any] = {}
        given = set()
        for name, declared in cls.declared().items():
            values[name] = declared.default_in(profile)
            if config.get(name) not in (None, ""):
                values[name] = declared.convert(config[name])
                if values[name] != declared.fixed_default:
                    given.add(name)
            elif declared.variable and (text := settings.variable(declared.variable)):
                values[name] = declared.convert(text)
        for name, system in cls.resources().items():
            values[name] = system.of(config.get(name) or {})
        return cls(**values, given=frozenset(given))

    @property
    def series_parameters(self) -> dict[str, Any]:
        """The values that shape the numbers. None is left out, so that a new option starts no new series."""
        values = {name: getattr(self, name) for name, declared in self.declared().items() if declared.series}
        return {name: value for name, value in values.items() if value is not None}


def _label(meaning: str, metavar: str = "NAME") -> Any:
    return option(None, meaning, series=False, metavar=metavar)


@dataclass(frozen=True)
class SuiteOptions(Options):
    """The options that every suite has."""

    profile: Literal["quick", "full"] = option("quick", "quick fits two cores; full is full size.", series=False)
    revision: str | None = _label("A label for what is tested. By default its version.", "LABEL")
    branch: str | None = _label("The branch that is tested. By default the CI job's.")
    environment: str | None = _label("A name for the machine or cluster. Runs of one name share a history.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("revision", "branch", "environment"):
            if text := getattr(self, name):
                object.__setattr__(self, name, unicodedata.normalize("NFC", text.strip()))

    def check_command_line(self) -> None:
        """Refuses what is wrong only on a command line. In the Launchpad, a resource may be set for another suite."""

    def common_name(self, metric: str) -> str:
        """The metric's name without what these options put into it, so that runs of other options can be compared."""
        return metric
