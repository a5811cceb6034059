"""Registers every component in mmdet's registries, by importing the modules that define them."""

from importlib import import_module
from pkgutil import walk_packages

for _name in ("models", "datasets", "evaluation", "engine"):
    _package = import_module(f"mmuav.{_name}")
    for _module in walk_packages(_package.__path__, f"{_package.__name__}."):
        import_module(_module.name)
