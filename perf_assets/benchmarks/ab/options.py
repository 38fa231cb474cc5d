"""The options of `ab`, for its command and its Launchpad."""

import shlex
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from perf_assets.benchmarks.http.request import parse_url
from perf_assets.benchmarks.options import Options, option
from perf_assets.errors import BadInputError, NotConfiguredError

if TYPE_CHECKING:
    from perf_assets.benchmarks.suite import Suite


@dataclass(frozen=True)
class AbOptions(Options):
    suite: str | None = option(None, "The suite, as named after `bench`.", positional=True)
    a: str = option("", "The baseline's options, as they would follow `bench SUITE`.", metavar="'OPTIONS'")
    b: str = option("", "The candidate's options.", metavar="'OPTIONS'")
    both: str = option("", "Options for both sides.", metavar="'OPTIONS'")
    metrics: tuple[str, ...] = option(
        (), "Judge only the metrics that match this; * stands for any text.", flag="--metric", metavar="PATTERN"
    )
    tolerance_percent: float = option(5.0, "A smaller difference does not matter.", least=0, most=100)
    max_pairs: int = option(20, "The most pairs of runs.", least=2, most=1000)
    budget_s: float = option(3600.0, "No pair starts that is expected to end later than this.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.suite is None:
            raise NotConfiguredError(f"Give the {self.named('suite')} to run, such as http or serve.")

    def sides(self, suite: "Suite[Any]") -> dict[str, Any]:
        """The suite's options for "A" and for "B"."""
        sides = {}
        for name, text in ("a", self.a), ("b", self.b):
            try:
                sides[name.upper()] = suite.parse(line := f"{self.both} {text}")
                # A suite may take a signed URL and keep it out of its own run. Here the whole line is stored.
                for word in shlex.split(line):
                    if word.startswith(("http://", "https://")):
                        parse_url(word)
            except (BadInputError, ValueError) as error:
                raise BadInputError(f"In {self.named(name)}{' with --both' * bool(self.both)}: {error}") from None
        return sides
