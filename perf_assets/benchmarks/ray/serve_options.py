"""The options of `bench serve`: those of its built-in cases, and those that load the user's own app."""

import re
from dataclasses import dataclass
from typing import Any

from perf_assets.benchmarks.http.options import LoadOptions
from perf_assets.benchmarks.http.request import parse_url
from perf_assets.benchmarks.options import SuiteOptions, absolute, option
from perf_assets.benchmarks.ray.serve import RATE, CaseOptions
from perf_assets.errors import BadInputError


@dataclass(frozen=True)
class AppOptions(LoadOptions):
    app: str | None = option(
        None, "Your own Serve app or its builder, to load in place of the built-in cases.", metavar="MODULE:APP"
    )
    app_dir: str | None = option(
        None,
        "The folder with the app's modules. Embedded: by default this one. Existing cluster: it is uploaded.",
        metavar="FOLDER",
        from_cli=absolute,
    )
    app_args: dict[str, str] = option({}, "An argument for the app's builder.", flag="--app-arg")
    overrides: dict[str, str] = option(
        {}, "A deployment's setting, such as Model.num_replicas=2 or Model.user_config.batch=8.", flag="--set"
    )
    path: str = option("/", "The path and query to request, within the app.", metavar="PATH")

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.app and not re.fullmatch(r"\w+(\.\w+)*:\w+", self.app)) or ".py:" in (self.app or ""):
            raise BadInputError(f"{self.named('app')} is {self.app!r}. Give MODULE:APP, such as main:app for main.py.")
        try:
            parse_url(self.url("http://127.0.0.1"))
        except ValueError as error:
            raise BadInputError(f"{self.named('path')}: {error}") from None
        self.override_values()

    def url(self, route: str) -> str:
        return f"{route}/{self.path.removeprefix('/')}"

    def override_values(self) -> dict[str, Any]:
        """Each override's value, read as YAML."""
        if not self.overrides:
            return {}
        import yaml

        try:
            return {name.strip(): yaml.safe_load(text) for name, text in self.overrides.items()}
        except yaml.YAMLError:
            raise BadInputError(f"A value of {self.named('overrides')} is not YAML. Put text in quotes.") from None


@dataclass(frozen=True)
class ServeOptions(AppOptions, CaseOptions):
    rate: float | None = option(  # type: ignore[assignment]
        None, f"Requests a second: in a fixed-rate case, by default {RATE:g}; for your own app, as in `bench http`."
    )
    timeout_s: float = option(60.0, "Seconds until a request has failed.", full=600.0, series=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        of_cases, of_app = CaseOptions.declared().keys() - SuiteOptions.declared().keys(), AppOptions.declared().keys()
        if misplaced := self.given & (of_cases - of_app if self.app else of_app - of_cases):
            use = "is for the built-in cases, not for" if self.app else "needs"
            raise BadInputError(f"{self.named(min(misplaced))} {use} {self.named('app')}.")
        if not self.app and self.rate is None:
            object.__setattr__(self, "rate", RATE)

    @property
    def series_parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name, declared in CaseOptions.declared().items() if declared.series}
