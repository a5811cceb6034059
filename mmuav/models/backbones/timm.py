"""timm's networks as mmdet backbones."""

from collections.abc import Sequence

from mmdet.registry import MODELS
from mmengine.model import BaseModule
from torch import Tensor, nn


@MODELS.register_module()
class TimmBackbone(BaseModule):
    """The feature levels of a timm network.

    Args:
        name: timm's name for the network and its weights, such as "dla34.in1k".
        out_indices: Which of timm's feature levels to give.
        pretrained: Download the weights when training starts. Tracking never downloads.
        frozen: Keep the weights and the batch statistics as they are.
    """

    def __init__(
        self, name: str, out_indices: Sequence[int], pretrained: bool = True, frozen: bool = False
    ) -> None:
        super().__init__()
        self.name = name
        self.out_indices = tuple(out_indices)
        self.pretrained = pretrained
        self.frozen = frozen
        self.network = self._create(pretrained=False).requires_grad_(not frozen)

    def _create(self, pretrained: bool) -> nn.Module:
        import timm  # slow to import, and most models do without it

        return timm.create_model(
            self.name, pretrained=pretrained, features_only=True, out_indices=self.out_indices
        )

    def init_weights(self) -> None:
        if self.pretrained:
            self.network.load_state_dict(self._create(pretrained=True).state_dict())

    def train(self, mode: bool = True) -> "TimmBackbone":
        return super().train(mode and not self.frozen)

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.network(images))
