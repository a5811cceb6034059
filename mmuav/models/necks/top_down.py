"""Brings context from coarse maps to the finest one."""

from collections.abc import Sequence

import torch.nn.functional as F
from mmdet.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn

from mmuav.models.backbones.compact import conv_block


@MODELS.register_module()
class TopDownNeck(BaseModule):
    """From the coarsest map down: convolve to the next map's width, enlarge, and add to it.

    Args:
        in_channels: The widths of maps that halve in size, finest first.
        out_channels: The width of the one map returned, at the finest stride.
        init_cfg: mmengine's weight initialisation.
    """

    def __init__(
        self, in_channels: Sequence[int], out_channels: int, init_cfg: dict | None = None
    ) -> None:
        super().__init__(init_cfg)
        widths = [*reversed(in_channels), out_channels]
        self.convs = nn.ModuleList(map(conv_block, widths, widths[1:]))

    def forward(self, maps: Sequence[Tensor]) -> tuple[Tensor]:
        merged = self.convs[0](maps[-1])
        for conv, finer in zip(self.convs[1:], reversed(maps[:-1]), strict=True):
            merged = conv(finer + F.interpolate(merged, scale_factor=2.0))
        return (merged,)
