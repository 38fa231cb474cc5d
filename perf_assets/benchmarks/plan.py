"""A suite's sizes, declared once for its profiles, its Launchpad fields and its command-line options."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Self

from perf_assets.errors import BadInputError


@dataclass(frozen=True)
class Setting:
    quick: Any
    full: Any
    meaning: str
    least: float = 1
    most: float = 1_000_000
    choices: tuple[str, ...] = ()
    option: str | None = None
    """For a list: the option that gives one item."""
    shapes_numbers: bool = True
    """If not, runs that differ in it still form one series."""

    @property
    def is_list(self) -> bool:
        return isinstance(self.quick, tuple)

    @property
    def item_type(self) -> type:
        return type(self.quick[0] if self.is_list else self.quick)

    @property
    def description(self) -> str:
        quick, full = (", ".join(map(str, size)) if self.is_list else size for size in (self.quick, self.full))
        return f"{self.meaning} " + (f"Default: {quick}." if quick == full else f"quick: {quick}; full: {full}.")

    def check(self, name: str, value: Any) -> None:
        if self.is_list and not value:
            raise BadInputError(f"{name} is empty. Give at least one, or leave it out.")
        for item in value if self.is_list else [value]:
            if self.choices and item not in self.choices:
                raise BadInputError(f"{name} cannot hold {item!r}. Choose from {', '.join(self.choices)}.")
            if self.item_type in (int, float) and not self.least <= item <= self.most:
                raise BadInputError(f"{name} is {item}. Give a number from {self.least:g} to {self.most:,}.")


def setting(quick: Any, full: Any, meaning: str, **rules: Any) -> Any:
    return field(default=quick, metadata={"setting": Setting(quick, full, meaning, **rules)})


@dataclass(frozen=True)
class Plan:
    """A subclass declares its fields with `setting`. Built without arguments, it is the quick profile."""

    suite: ClassVar[str]

    def __post_init__(self) -> None:
        for name, declared in self.settings().items():
            declared.check(name, getattr(self, name))

    @classmethod
    def settings(cls) -> dict[str, Setting]:
        return {declared.name: declared.metadata["setting"] for declared in fields(cls)}

    @classmethod
    def of(cls, profile: str, given: Mapping[str, Any]) -> Self:
        """The profile's sizes, except where `given` has one."""
        sizes = {}
        for name, declared in cls.settings().items():
            size = getattr(declared, profile) if given.get(name) is None else given[name]
            sizes[name] = tuple(dict.fromkeys(size)) if declared.is_list else declared.item_type(size)
        return cls(**sizes)

    @property
    def parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name, declared in self.settings().items() if declared.shapes_numbers}

    @property
    def expected_s(self) -> float:
        """Roughly how long a run takes."""
        raise NotImplementedError

    @property
    def expected_length(self) -> str:
        minutes = math.ceil(self.expected_s / 60)
        return "up to a minute" if minutes == 1 else f"about {minutes} minutes"
