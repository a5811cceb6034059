"""The compact detector as one network from pixels to maps, and that network as ONNX."""

import copy
from collections.abc import Iterable
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
import torch.nn.functional as F
from mmcv.cnn import fuse_conv_bn
from torch import Tensor, nn

from mmuav.deploy.onnx_files import fingerprint, require, write_graph
from mmuav.models.backbones.compact import CompactNet
from mmuav.models.embeddings.peak import PeakExtractor
from mmuav.models.mot.base import StreamingMOTModel
from mmuav.models.mot.preprocessor import ClipDataPreprocessor


def is_compact(model: StreamingMOTModel) -> bool:
    """Whether the model's detector is of the kind that `PixelNetwork` takes."""
    return (
        isinstance(getattr(model, "extractor", None), PeakExtractor)
        and isinstance(model.detector.backbone, CompactNet)
        and model.data_preprocessor.mean.numel() == model.data_preprocessor.std.numel() == 1
    )


class PixelNetwork(nn.Module):
    """A copy of a model's detector, with batch norm and the input's scale in its convolutions."""

    def __init__(self, model: StreamingMOTModel) -> None:
        super().__init__()
        self.detector = fuse_conv_bn(copy.deepcopy(model.detector).eval()).requires_grad_(False)
        self.mean = model.data_preprocessor.mean.item()
        self.stem.weight /= model.data_preprocessor.std.item()
        self.with_features = model.tracker.reads_features

    @property
    def stem(self) -> nn.Conv2d:
        return self.detector.backbone.stages[0][0].conv

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        """From (B, H, W, C) uint8 to the head's output and, if the tracker uses it, its input."""
        inputs = pixels.permute(0, 3, 1, 2).to(self.stem.weight.dtype).sub_(self.mean)
        maps = self.detector.extract_feat(inputs)
        return self.detector.bbox_head(maps) + (maps if self.with_features else ())


class PixelPadding(ClipDataPreprocessor):
    """Only pads, as a `PixelNetwork` does its own normalising."""

    @classmethod
    def like(cls, plain: ClipDataPreprocessor) -> "PixelPadding":
        return cls([plain.mean.item()], pad_size_divisor=plain.pad_size_divisor)

    def normalise(self, frames: Tensor) -> Tensor:
        below, right = (-side % self.pad_size_divisor for side in frames.shape[2:])
        if below or right:
            return F.pad(frames, (0, right, 0, below), value=round(self.mean.item()))
        return frames


def export_detector(model: StreamingMOTModel, path: Path) -> None:
    """Write a float32 graph for any batch size, and any sides that the network's strides divide."""
    network = PixelNetwork(model)
    outputs = ["peaks", "features"] if network.with_features else ["peaks"]
    write_graph(
        path,
        network,
        (torch.zeros(1, 64, 64, network.stem.in_channels, dtype=torch.uint8),),
        dict(pixels={0: "batch", 1: "height", 2: "width"}),
        {name: {0: "batch", 2: "rows", 3: "columns"} for name in outputs},
        fingerprint(model.detector),
    )


def quantise(path: Path, samples: Iterable[np.ndarray]) -> None:
    """Rewrite the detector's graph in int8, with ranges measured on (1, H, W, C) uint8 samples."""
    onnx, quantization = require("onnx"), require("onnxruntime.quantization")
    quantization.quant_pre_process(path, path, skip_symbolic_shape=True)
    graph = onnx.load(path)
    stem = next(node for node in graph.graph.node if node.op_type == "Conv")
    head = next(node for node in graph.graph.node if "peaks" in node.output)
    # Centred pixels are int8 already. OpenVINO runs a stem with a zero point in floating point.
    exact = dict(
        quant_type=quantization.QuantType.QInt8,
        scale=np.array(1, np.float32),
        zero_point=np.array(0, np.int8),
    )
    feeds = (dict(pixels=sample) for sample in samples)
    quantization.quantize_static(
        graph,
        path,
        SimpleNamespace(get_next=lambda: next(feeds, None)),
        op_types_to_quantize=["Conv", "Relu", "Add", "Resize"],
        nodes_to_exclude=[head.name],  # 256 levels cannot hold both logits and sub-pixel offsets
        per_channel=True,
        reduce_range=True,  # processors without VNNI overflow on full-range weights
        activation_type=quantization.QuantType.QUInt8,
        extra_options=dict(TensorQuantOverrides={stem.input[0]: [exact]}),
    )
