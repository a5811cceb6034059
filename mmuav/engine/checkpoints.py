"""Checkpoints that hold only tensors and plain data, and a loader that runs no code."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmdet.registry import HOOKS
from mmengine.hooks import Hook
from mmengine.runner import CheckpointLoader, Runner
from safetensors.torch import load_file
from torch import Tensor, nn

from mmuav.engine.unpickling import load_without_code
from mmuav.errors import InputError
from mmuav.shipped import weights_path

SCHEME = "mmuav://"


@HOOKS.register_module()
class PlainCheckpointHook(Hook):
    """Makes every checkpoint readable by `torch.load(weights_only=True)`.

    mmengine pickles its log history and numpy values, which torch 2.6 and later refuse to load.
    Training resumes without the history; only the log's running means start afresh.
    """

    priority = "LOWEST"  # after every hook that adds to the checkpoint

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        for key in checkpoint.keys() - {"state_dict"}:
            checkpoint[key] = _plain(checkpoint[key])
        hub = checkpoint["message_hub"]
        hub["resumed_keys"] = dict.fromkeys(hub["runtime_info"], True)


def _plain(value: Any) -> Any:
    """`value` in built-in types. A mapping loses the entries that have no such form."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items() if _is_data(item)}
    if isinstance(value, list | tuple):
        items = [_plain(item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value


def _is_data(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_data, value))
    kinds = Tensor | np.ndarray | np.generic | Mapping | str | int | float | None
    return isinstance(value, kinds)


def read_weights(path: str | Path) -> dict[str, Tensor]:
    """The weights in a safetensors file, a training checkpoint or a bare state dict, on the CPU."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such checkpoint")
    read = load_file if Path(path).suffix.lower() == ".safetensors" else load_without_code
    try:
        content = read(path)
    except OSError:
        raise
    except Exception as error:  # a damaged pickle can fail in any way
        raise InputError(f"{path}: not a checkpoint, or a damaged one") from error
    weights = content.get("state_dict", content) if isinstance(content, dict) else None
    if not isinstance(weights, dict) or not all(map(torch.is_tensor, weights.values())):
        raise InputError(f"{path}: holds no model weights")
    return weights


@CheckpointLoader.register_scheme(prefixes=[SCHEME, r"(?i)(?!\w+://).*\.safetensors$"])
def load_from_mmuav(filename: str, map_location: object = None) -> dict:
    """Lets `load_from` name a safetensors file, or `mmuav://` and a shipped model or any file."""
    return dict(state_dict=read_weights(weights_path(filename.removeprefix(SCHEME)).expanduser()))


def without_code(source: str | Path) -> str:
    """`source` such that mmengine's loader reads it by `read_weights`. A URL stays as it is."""
    return str(source) if "://" in str(source) else f"{SCHEME}{source}"


def load_weights(model: nn.Module, path: str | Path) -> None:
    """Load a checkpoint that must fit `model` exactly."""
    set_weights(model, read_weights(path), path)


def set_weights(model: nn.Module, weights: Mapping[str, Tensor], source: str | Path) -> None:
    """Copy weights that must fit `model` exactly; errors name `source`."""
    try:
        missing, unexpected = model.load_state_dict(weights, strict=False)
    except RuntimeError as error:
        first_mismatch = str(error).splitlines()[1].strip()
        raise InputError(f"{source}: does not fit the config: {first_mismatch}") from error
    for fault, names in (("it lacks", missing), ("the model has no place for", unexpected)):
        if names:
            others = f" and {len(names) - 1} more" if len(names) > 1 else ""
            raise InputError(f"{source}: does not fit the config: {fault} {names[0]}{others}")
