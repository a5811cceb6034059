"""RelationTrack's Guided Transformer Encoder (GTE, Eq. 7-10).

Positions are x and y as fractions of a map's width and height, so they mean the same in the image
and on every feature level.
"""

import math

import torch
import torch.nn.functional as F
from mmdet.registry import MODELS
from torch import Tensor, nn

_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_CELLS_AT_ONCE = 1024  # so that their samples stay in the processor's cache


def sample_at(maps: Tensor, positions: Tensor) -> Tensor:
    """Read (B, C, H, W) maps bilinearly at (B, ..., 2) positions, giving (B, ..., C).

    A position outside reads the nearest border cell.
    """
    grid = 2 * positions.flatten(1, -2)[:, None] - 1
    samples = F.grid_sample(maps, grid, padding_mode="border", align_corners=False)
    return samples[:, :, 0].transpose(1, 2).unflatten(1, positions.shape[1:-1])


def cell_positions(maps: Tensor) -> Tensor:
    """The centre of every cell of (B, C, H, W) maps, row by row, (B, H * W, 2)."""
    dtype = torch.promote_types(maps.dtype, torch.float32)
    ys, xs = (torch.arange(0.5, n, device=maps.device, dtype=dtype) / n for n in maps.shape[2:])
    return torch.cartesian_prod(ys, xs).flip(1).expand(len(maps), -1, -1)


@MODELS.register_module()
class GuidedTransformerEncoder(nn.Module):
    """A transformer encoder layer in which each query attends to a few samples that it picks.

    Args:
        channels: Width of the feature map; a multiple of `num_heads`.
        num_samples: Key samples a query (Table V).
        num_heads: Attention heads. They share the samples and weigh them separately.
        expansion: The feed-forward network is this many times wider in the middle.
    """

    def __init__(
        self, channels: int, num_samples: int = 9, num_heads: int = 4, expansion: int = 4
    ) -> None:
        super().__init__()
        if channels % num_heads:
            raise ValueError(f"channels must be a multiple of {num_heads} heads, not {channels}")
        self.num_samples = num_samples
        self.num_heads = num_heads
        self.offsets = nn.Linear(channels, num_samples * 2)
        self.attention = nn.Linear(channels, num_samples * num_heads)
        self.keys = nn.Linear(channels, channels)
        self.merge = nn.Linear(channels, channels)
        self.attention_norm = nn.LayerNorm(channels)
        self.feed_forward = nn.Sequential(
            nn.Linear(channels, channels * expansion),
            nn.ReLU(),
            nn.Linear(channels * expansion, channels),
        )
        self.output_norm = nn.LayerNorm(channels)

        # Samples that began at one place would get one gradient and never part: start on a spiral.
        turns = torch.arange(num_samples, dtype=torch.float32)
        spiral = torch.polar((turns + 1).sqrt(), turns * _GOLDEN_ANGLE)
        self.offsets.bias = nn.Parameter(torch.view_as_real(spiral).flatten().clone())
        nn.init.zeros_(self.offsets.weight)

    def key_positions(self, maps: Tensor, positions: Tensor) -> Tensor:
        """Where the queries at (B, P, 2) positions take their samples, (B, P, K, 2) (Eq. 9)."""
        offsets_in_cells = self.offsets(sample_at(maps, positions)).unflatten(2, (-1, 2))
        height, width = maps.shape[2:]
        return positions[:, :, None] + offsets_in_cells / positions.new_tensor([width, height])

    def at(self, maps: Tensor, positions: Tensor) -> Tensor:
        """Encode (B, C, H, W) maps at (B, P, 2) positions alone, giving (B, P, C)."""
        queries = sample_at(maps, positions)
        # Projecting commutes with interpolating, so the paper's whole key map is never needed.
        keys = self.keys(sample_at(maps, self.key_positions(maps, positions)))
        keys = keys.unflatten(3, (self.num_heads, -1))
        weights = self.attention(queries).unflatten(2, (self.num_samples, -1)).softmax(2)
        attended = self.merge((weights[..., None] * keys).sum(2).flatten(2))  # Eq. 10
        encoded = self.attention_norm(queries + attended)
        return self.output_norm(encoded + self.feed_forward(encoded))  # Eq. 7

    def forward(self, maps: Tensor) -> Tensor:
        """Encode every cell of (B, C, H, W) maps."""
        parts = [self.at(maps, part) for part in cell_positions(maps).split(_CELLS_AT_ONCE, 1)]
        return torch.cat(parts, 1).transpose(1, 2).reshape(maps.shape)
