"""Loads the plugin when mmdet is in use, and never before: the runtime needs neither."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def register_with_mmdet() -> None:
    """Import `mmuav.plugin` now if mmdet is loaded, or else right after it is."""
    if sys.modules.get("mmdet") is None:
        sys.meta_path.insert(0, _AfterMMDet())
    else:
        import_module("mmuav.plugin")


class _AfterMMDet:
    """An import hook that lets mmdet load as ever, then loads the plugin and removes itself."""

    def __init__(self) -> None:
        self._loader: Any = None

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "mmdet":
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if (spec := finder.find_spec(name, path, target)) and spec.loader:
                self._loader, spec.loader = spec.loader, self  # type: ignore[assignment]
                return spec
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self._loader.create_module(spec)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        sys.meta_path.remove(self)
        import_module("mmuav.plugin")
