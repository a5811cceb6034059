"""RelationTrack's Global Context Disentangling (GCD, Eq. 1-6)."""

from mmdet.registry import MODELS
from torch import Tensor, nn


@MODELS.register_module()
class GlobalContextDisentangling(nn.Module):
    """Splits one feature map into a map for detection and a map for identity.

    Both start equal to the input, so the module can be put into a detector that is trained.

    Args:
        channels: Width of the feature map.
        reduction: The context transforms are this many times narrower in the middle.
    """

    def __init__(self, channels: int, reduction: int = 4) -> None:
        super().__init__()
        self.attention = nn.Conv2d(channels, 1, kernel_size=1, bias=False)
        self.to_detection = _context_transform(channels, channels // reduction)
        self.to_identity = _context_transform(channels, channels // reduction)

    def global_context(self, maps: Tensor) -> Tensor:
        """The attention-weighted mean of (B, C, H, W) maps over their pixels, (B, C) (Eq. 1)."""
        weights = self.attention(maps).flatten(1).softmax(1)
        return (maps.flatten(2) @ weights[..., None]).squeeze(2)

    def forward(self, maps: Tensor) -> tuple[Tensor, Tensor]:
        """Detection maps (Eq. 2) and identity maps (Eq. 3), each (B, C, H, W) like the input."""
        context = self.global_context(maps)
        return (
            maps + self.to_detection(context)[..., None, None],
            maps + self.to_identity(context)[..., None, None],
        )


def _context_transform(channels: int, hidden_channels: int) -> nn.Sequential:
    expand = nn.Linear(hidden_channels, channels, bias=False)
    nn.init.zeros_(expand.weight)
    return nn.Sequential(
        nn.Linear(channels, hidden_channels, bias=False),
        nn.LayerNorm(hidden_channels, elementwise_affine=False),  # Eq. 4-6
        nn.ReLU(),
        expand,
    )
