"""Gives f of Eq. 2 the position that a DETR's query carries, and a convolution's feature lacks."""

import math

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn

GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))  # so that no two waves run alike


@MODELS.register_module()
class SinePosition(nn.Module):
    """Plane waves across the frame. The product of two codes depends on their offset alone.

    Args:
        channels: C, which is even: a sine and a cosine for each wave.
        wavelengths: The shortest and the longest in pixels. Shorter ones tell closer targets
            apart, and forget a moving one sooner.
        amplitude: Raising it makes position count for more against appearance.
    """

    waves: Tensor

    def __init__(
        self, channels: int, wavelengths: tuple[float, float] = (32, 512), amplitude: float = 2.0
    ) -> None:
        super().__init__()
        if channels % 2:
            raise ValueError(f"a position code needs an even number of channels, not {channels}")
        angles = GOLDEN_ANGLE * torch.arange(channels // 2)
        shortest, longest = map(math.log10, wavelengths)
        lengths = torch.logspace(shortest, longest, channels // 2)
        waves = torch.stack([angles.cos(), angles.sin()]) * math.tau / lengths
        self.register_buffer("waves", waves, persistent=False)
        self.amplitude = amplitude

    def forward(self, centres: Tensor) -> Tensor:
        """(N, C) from (N, 2) centres in pixels."""
        phases = centres @ self.waves
        return self.amplitude * torch.cat([phases.sin(), phases.cos()], 1)
