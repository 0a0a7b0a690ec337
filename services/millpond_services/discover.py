"""Finds what the files of a package declare, so that adding a table, an operation or a command is adding a file."""

import pkgutil
from importlib import import_module
from types import ModuleType
from typing import Any


def declared(package: ModuleType, name: str) -> list[Any]:
    """The value of `name` in each of the package's modules that has one, in the order of their file names."""
    modules = [import_module(f"{package.__name__}.{each.name}") for each in pkgutil.iter_modules(package.__path__)]
    return [vars(module)[name] for module in modules if name in vars(module)]
