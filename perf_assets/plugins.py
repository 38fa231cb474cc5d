"""Finds what a package's modules offer, so that adding a command or a subject is adding a file."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any


def collect(package: str, attribute: str) -> list[Any]:
    """`attribute` from each module or subpackage of `package` that has one."""
    modules = (import_module(f"{package}.{found.name}") for found in iter_modules(import_module(package).__path__))
    return [getattr(module, attribute) for module in modules if hasattr(module, attribute)]
