"""Swaps a loaded model's parts for faster ones. It can then no longer train or change device."""

from pathlib import Path
from typing import Any

from torch import Tensor

from mmuav.deploy.association import fast_torch, is_exportable, use_exported
from mmuav.deploy.backends import GRAPH_BACKENDS, Backend, TorchBackend
from mmuav.deploy.detector import PixelNetwork, PixelPadding, is_compact
from mmuav.deploy.export import DETECTOR_FILE
from mmuav.deploy.onnx_files import check_graph, fingerprint
from mmuav.errors import InputError
from mmuav.models.embeddings.base import EmbeddingExtractor
from mmuav.models.embeddings.peak import read_peaks
from mmuav.models.mot.base import StreamingMOTModel
from mmuav.structures.detections import Detections


def use_torch(model: StreamingMOTModel) -> None:
    """For any model: the parts for which nothing faster is known stay as they are."""
    if is_compact(model):
        _replace_detector(model, TorchBackend(PixelNetwork(model)))
    # A frame's association is too small to gain from a GPU, and would cost many transfers.
    fast_torch(model.tracker.cpu())


def use_graphs(model: StreamingMOTModel, backend: str, folder: Path) -> None:
    """Run what `export` wrote for this model, with one of `GRAPH_BACKENDS` for the detector."""
    if not is_compact(model):
        raise InputError(f"backend {backend} runs only the compact and nano detectors")
    check_graph(folder / DETECTOR_FILE, fingerprint(model.detector))
    _replace_detector(model, GRAPH_BACKENDS[backend](folder / DETECTOR_FILE))
    if is_exportable(model.tracker):
        use_exported(model.tracker, folder)


class _BackendExtractor(EmbeddingExtractor):
    def __init__(self, backend: Backend) -> None:
        self.backend = backend

    def detect(self, detector: Any, inputs: Tensor, shape: tuple[int, int]) -> list[Detections]:
        peaks, *features = self.backend(inputs.permute(0, 2, 3, 1).contiguous())
        maps = features[0] if features else None
        return read_peaks(detector.bbox_head, peaks, maps, [shape] * len(peaks))


def _replace_detector(model: StreamingMOTModel, backend: Backend) -> None:
    model.data_preprocessor = PixelPadding.like(model.data_preprocessor)
    model.extractor = _BackendExtractor(backend)
