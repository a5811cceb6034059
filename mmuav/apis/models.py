"""From a config and a checkpoint to a model that is ready to track."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from mmdet.registry import MODELS
from mmengine.config import Config
from mmengine.registry import init_default_scope

import mmuav.plugin  # noqa: F401
from mmuav.deploy import BACKENDS
from mmuav.deploy.accelerate import use_graphs, use_torch
from mmuav.deploy.export import export
from mmuav.engine.checkpoints import load_weights
from mmuav.errors import InputError
from mmuav.io.sources import open_recorded_frames
from mmuav.models.mot.base import StreamingMOTModel
from mmuav.shipped import DEFAULT_MODEL, SHIPPED_MODELS, config_path, weights_path


def load_model(
    config: str | Path = DEFAULT_MODEL,
    checkpoint: str | Path | None = None,
    *,
    device: str = "cpu",
    backend: str = "torch",
    int8: str | Path | None = None,
    exported: str | Path | None = None,
) -> StreamingMOTModel:
    """Load a model, which any number of `Tracker`s can share.

    Args:
        config: A shipped model's name, or a config file. A config is Python, and is run.
        checkpoint: A file of weights, or a shipped model's name. A shipped model has its own.
        device: Such as "cpu" or "cuda:0".
        backend: What runs the detector: "torch", "onnxruntime" or "openvino".
        int8: A typical recording. The last two backends then run the detector in int8.
        exported: A folder that `mmuav export` wrote for this model, for the last two backends.

    Raises:
        InputError: A file cannot be used, or the checkpoint does not fit the config.
    """
    if backend not in BACKENDS:
        raise InputError(f"backend {backend}: choose from {', '.join(BACKENDS)}")
    if backend == "torch" and (int8 or exported):
        raise InputError("int8 and exported graphs need the backend onnxruntime or openvino")
    if backend != "torch" and device != "cpu":
        raise InputError(f"backend {backend} runs on the CPU only")
    if int8 and exported:
        raise InputError(f"{exported}: is exported already; mmuav export --int8 quantises")
    calibration = open_recorded_frames(str(int8)) if int8 else None

    model = load_plain_model(config, checkpoint, device)
    if backend == "torch":
        use_torch(model)
    elif exported:
        use_graphs(model, backend, Path(exported))
    else:
        with TemporaryDirectory() as folder:
            export(model, Path(folder), calibration)
            use_graphs(model, backend, Path(folder))
    return model


def load_plain_model(
    config: str | Path = DEFAULT_MODEL, checkpoint: str | Path | None = None, device: str = "cpu"
) -> StreamingMOTModel:
    """The model as `mim test` runs it, with no part swapped for a faster one."""
    _check_device(device)
    model = _build(config_path(config))
    if checkpoint is None and config in SHIPPED_MODELS:
        checkpoint = config
    if checkpoint is not None:
        load_weights(model, weights_path(checkpoint))
    elif any(True for _ in model.parameters()):
        shipped = " or ".join(SHIPPED_MODELS)
        raise InputError(f"{config}: needs a checkpoint: a file, or the shipped {shipped}")
    return model.to(device).eval()


def _check_device(device: str) -> None:
    try:
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"device {device}: {_first_line(error)}") from error


def read_config(config: str | Path) -> Config:
    """A shipped model's config, or a file's."""
    path = config_path(config)
    if not path.is_file():
        raise InputError(f"{path}: neither a config file nor one of {', '.join(SHIPPED_MODELS)}")
    init_default_scope("mmdet")
    with blaming_config(path):
        return Config.fromfile(path)


@contextmanager
def blaming_config(path: str | Path) -> Iterator[None]:
    """Report in one line whatever goes wrong while a config is run or built."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # a config is a program, and can fail in any way
        raise InputError(f"{path}: {type(error).__name__}: {_first_line(error)}") from error


def _build(path: Path) -> StreamingMOTModel:
    with blaming_config(path):
        model = MODELS.build(read_config(path).model)
    if not isinstance(model, StreamingMOTModel):
        raise InputError(f"{path}: {type(model).__name__} is not one of mmuav's tracking models")
    return model


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
