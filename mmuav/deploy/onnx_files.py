"""Writes ONNX graphs that say which weights they hold, and finds the optional runtimes."""

import inspect
import os
import warnings
from collections.abc import Mapping
from hashlib import sha256
from importlib import import_module
from io import BytesIO
from pathlib import Path
from types import ModuleType

import torch
from torch import Tensor, nn

from mmuav.errors import InputError

FORMAT_VERSION = 1
_OPSET = 17

Axes = Mapping[str, Mapping[int, str]]
"""A graph's inputs or outputs in order, each with the names of its axes that may vary."""


def require(package: str) -> ModuleType:
    """Import an optional package, or say how to get it."""
    os.environ.setdefault("OPENVINO_TELEMETRY_OPTOUT", "1")  # or importing it reports to Intel
    try:
        return import_module(package)
    except ImportError as error:
        raise InputError(f"this needs {package}: pip install {package}") from error


def fingerprint(module: nn.Module) -> str:
    """A hash of the module's weights."""
    weights = (value.numpy(force=True).tobytes() for value in module.state_dict().values())
    return sha256(b"".join(weights)).hexdigest()


def write_graph(
    path: Path,
    module: nn.Module,
    example: tuple[Tensor, ...],
    inputs: Axes,
    outputs: Axes,
    weights: str,
) -> None:
    """Trace `module` on `example`. `weights` is the fingerprint that `check_graph` will ask for."""
    onnx, traced = require("onnx"), BytesIO()
    # From torch 2.9 the default exporter needs onnxscript.
    has_choice = "dynamo" in inspect.signature(torch.onnx.export).parameters
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module,
            example,
            traced,
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={**inputs, **outputs},
            opset_version=_OPSET,
            **(dict(dynamo=False) if has_choice else {}),
        )
    graph = onnx.load_from_string(traced.getvalue())
    graph.model_version = FORMAT_VERSION
    onnx.helper.set_model_props(graph, dict(weights=weights))
    onnx.save(graph, path)


def check_graph(path: Path, weights: str) -> None:
    """Refuse a file that this version of `write_graph` did not make from these weights."""
    onnx, protobuf = require("onnx"), require("google.protobuf.message")
    try:
        graph = onnx.load_from_string(path.read_bytes())
    except (OSError, protobuf.DecodeError) as error:
        raise InputError(f"{path}: missing or damaged; mmuav export writes it") from error
    stored = {entry.key: entry.value for entry in graph.metadata_props}
    if graph.model_version != FORMAT_VERSION or stored.get("weights") != weights:
        raise InputError(f"{path}: was not exported from this model and checkpoint")
