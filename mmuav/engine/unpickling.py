"""Reads the tensors of a pickled checkpoint, and builds none of its other objects.

`torch.load(weights_only=True)` refuses the whole file over one such object, which every checkpoint
of mmengine has, and before torch 2.6 it can be made to run code (CVE-2025-32434).
"""

import pickle
import warnings
from collections import OrderedDict
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from zipfile import ZipFile, is_zipfile

import torch

_TENSOR_BUILDERS = ("_rebuild_tensor", "_rebuild_tensor_v2", "_rebuild_parameter")


class _LeftOut:
    """Stands in for any other class or function, and swallows what pickle hands it."""

    def _ignore(self, *args: Any, **kwargs: Any) -> None:
        pass

    __init__ = __call__ = __setstate__ = __setitem__ = append = extend = add = _ignore


class _Unpickler(pickle.Unpickler):
    """torch subclasses this, and looks up the types of storage itself."""

    def find_class(self, module: str, name: str) -> Any:
        # A pickle can set attributes on what it is given, so it gets nothing that others share.
        if module == "torch._utils" and name in _TENSOR_BUILDERS:
            return partial(getattr(torch._utils, name))
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        return type("LeftOut", (_LeftOut,), {})


_PICKLE_MODULE = SimpleNamespace(
    __name__=__name__,
    Unpickler=_Unpickler,
    load=lambda file, **options: _Unpickler(file, **options).load(),
)


def load_without_code(path: str | Path) -> Any:
    """What `torch.save` wrote, on the CPU, with placeholders for all but tensors and plain data."""
    if is_zipfile(path):
        with ZipFile(path) as archive:
            if any(name.lower().endswith("/constants.pkl") for name in archive.namelist()):
                raise pickle.UnpicklingError("TorchScript, which torch would run")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "TypedStorage")  # torch 2.1 warns of its own code
        return torch.load(path, "cpu", pickle_module=_PICKLE_MODULE, weights_only=False)
