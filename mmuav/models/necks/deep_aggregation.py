"""The upsampling half of Deep Layer Aggregation (Yu et al., 2018), as CenterNet arranges it."""

from collections.abc import Sequence

import torch.nn.functional as F
from mmcv.cnn import ConvModule
from mmdet.registry import MODELS
from torch import Tensor, nn


class _IterativeAggregation(nn.Module):
    """Merges ever coarser maps into the first, keeping the result after each."""

    def __init__(self, in_channels: Sequence[int], conv_cfg: dict | None) -> None:
        super().__init__()
        width, *coarser = in_channels
        layer = dict(kernel_size=3, padding=1, conv_cfg=conv_cfg, norm_cfg=dict(type="BN"))
        self.projections = nn.ModuleList(ConvModule(own, width, **layer) for own in coarser)
        self.nodes = nn.ModuleList(ConvModule(width, width, **layer) for _ in coarser)

    def forward(self, levels: Sequence[Tensor]) -> list[Tensor]:
        merged = [levels[0]]
        for level, project, node in zip(levels[1:], self.projections, self.nodes, strict=True):
            enlarged = F.interpolate(project(level), merged[0].shape[2:], mode="bilinear")
            merged.append(node(merged[-1] + enlarged))
        return merged


@MODELS.register_module()
class DeepAggregation(nn.Module):
    """Merges a backbone's levels into one map with the finest level's stride and width.

    Args:
        in_channels: Width of each level, finest first.
        conv_cfg: The convolution; FairMOT's is `dict(type="DCNv2")`.
    """

    def __init__(self, in_channels: Sequence[int], conv_cfg: dict | None = None) -> None:
        super().__init__()
        count = len(in_channels)
        self.stages = nn.ModuleList(
            _IterativeAggregation(
                [in_channels[level]] + [in_channels[level + 1]] * (count - level - 1), conv_cfg
            )
            for level in reversed(range(count - 1))
        )
        self.final = _IterativeAggregation(in_channels[:-1], conv_cfg)

    def forward(self, levels: Sequence[Tensor]) -> tuple[Tensor]:
        merged = [levels[-1]]
        summaries = []
        for level, stage in zip(reversed(levels[:-1]), self.stages, strict=True):
            merged = stage([level, *merged])
            summaries.append(merged[-1])
        return (self.final(summaries[::-1])[-1],)
