"""Two-stage Deformable DETR at a width that a CPU can train."""

from mmdet.models.detectors import DeformableDETR
from mmdet.registry import MODELS
from torch import Tensor


@MODELS.register_module()
class NarrowDeformableDETR(DeformableDETR):
    """mmdet's Deformable DETR, whose second stage otherwise works only 256 channels wide."""

    def get_proposal_pos_embed(self, proposals: Tensor) -> Tensor:
        """Sine codes of (B, Q, 4) proposals, (B, Q, 2C)."""
        return DeformableDETR.get_proposal_pos_embed(proposals, self.embed_dims // 2)
