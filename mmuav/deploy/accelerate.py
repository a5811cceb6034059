"""Turns a loaded model into its fast form, and writes that form as ONNX."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from mmuav.deploy.association import export_association, fast_torch, is_exportable, use_exported
from mmuav.deploy.backends import OnnxRuntimeBackend, OpenVinoBackend, TorchBackend, require
from mmuav.deploy.network import PixelNetwork, is_compact, quantise, write_onnx
from mmuav.errors import InputError
from mmuav.io.frames import Frame
from mmuav.models.embeddings.base import EmbeddingExtractor
from mmuav.models.embeddings.peak import read_peaks
from mmuav.models.mot.base import StreamingMOTModel
from mmuav.models.mot.preprocessor import ClipDataPreprocessor
from mmuav.structures.detections import Detections

DETECTOR_FILE = "detector.onnx"
_GRAPH_BACKENDS = dict(onnxruntime=OnnxRuntimeBackend, openvino=OpenVinoBackend)
_CALIBRATION_FRAMES, _CALIBRATION_STEP = 100, 10


def accelerate(
    model: StreamingMOTModel, backend: str = "torch", calibration: Iterable[Frame] | None = None
) -> StreamingMOTModel:
    """Change a model in place so that it tracks faster. It can no longer train or change device.

    Args:
        model: With its weights loaded, on its device.
        backend: "torch", "onnxruntime" or "openvino". Only "torch" takes any model, and it leaves
            as they are the parts for which it knows nothing faster.
        calibration: The frames of a typical video. The detector then runs in int8.
    """
    if backend == "torch":
        if calibration is not None:
            raise InputError("int8 needs the backend onnxruntime or openvino")
        if is_compact(model):
            _replace_detector(model, TorchBackend(PixelNetwork(model)))
        fast_torch(model.tracker.cpu())
        return model
    if backend not in _GRAPH_BACKENDS:
        raise InputError(f"backend {backend}: choose torch, {' or '.join(_GRAPH_BACKENDS)}")
    if model.data_preprocessor.mean.device.type != "cpu":
        raise InputError(f"backend {backend} runs on the CPU only")
    require(backend)
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        export(model, folder, calibration)
        _replace_detector(model, _GRAPH_BACKENDS[backend](folder / DETECTOR_FILE))
        if is_exportable(model.tracker):
            use_exported(model.tracker, folder)
    return model


def export(
    model: StreamingMOTModel, folder: Path, calibration: Iterable[Frame] | None = None
) -> list[Path]:
    """Write the graphs of the detector and, if the tracker has them, of the association."""
    if not is_compact(model):
        raise InputError("only the compact and nano detectors export; MMDeploy exports mmdet's")
    require("onnx")
    require("onnxruntime")
    path = folder / DETECTOR_FILE
    write_onnx(PixelNetwork(model), path)
    if calibration is not None:
        quantise(path, _samples(model, calibration))
    return [path, *(export_association(model.tracker, folder) if is_exportable(model.tracker) else ())]


class _PixelPadding(ClipDataPreprocessor):
    """Only pads, as a `PixelNetwork` does its own normalising."""

    def normalise(self, frames: Tensor) -> Tensor:
        below, right = (-side % self.pad_size_divisor for side in frames.shape[2:])
        if below or right:
            return F.pad(frames, (0, right, 0, below), value=round(self.mean.item()))
        return frames


def _padding_for(model: StreamingMOTModel) -> _PixelPadding:
    plain = model.data_preprocessor
    return _PixelPadding([plain.mean.item()], pad_size_divisor=plain.pad_size_divisor)


class _BackendExtractor(EmbeddingExtractor):
    def __init__(self, backend: Callable[[Tensor], list[Tensor]]) -> None:
        self.backend = backend

    def detect(self, detector: Any, inputs: Tensor, shape: tuple[int, int]) -> list[Detections]:
        peaks, *features = self.backend(inputs.permute(0, 2, 3, 1).contiguous())
        return read_peaks(detector.bbox_head, peaks, next(iter(features), None), [shape] * len(peaks))


def _replace_detector(model: StreamingMOTModel, backend: Callable) -> None:
    model.data_preprocessor = _padding_for(model)
    model.extractor = _BackendExtractor(backend)


def _samples(model: StreamingMOTModel, frames: Iterable[Frame]) -> Iterator[np.ndarray]:
    """Some of the detector's inputs from the start of a video, (1, H, W, C) each."""
    stream, padding = model.new_stream(), _padding_for(model)
    for index, frame in enumerate(islice(frames, _CALIBRATION_FRAMES)):
        assert frame.image is not None
        pixels = torch.from_numpy(model.prepare(stream, frame.image, frame.elapsed).pixels)
        if index % _CALIBRATION_STEP == 0:
            padded = padding.normalise(pixels.permute(2, 0, 1)[None])
            yield padded.permute(0, 2, 3, 1).contiguous().numpy()
