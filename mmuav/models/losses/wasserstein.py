"""Wang et al., "A Normalized Gaussian Wasserstein Distance for Tiny Object Detection", 2021."""

import torch
from mmdet.registry import MODELS
from mmdet.structures.bbox import bbox_xyxy_to_cxcywh
from torch import Tensor, nn


@MODELS.register_module()
class WassersteinBoxLoss(nn.Module):
    """One minus the boxes' similarity as Gaussians. Unlike IoU, it is smooth at a few pixels.

    Args:
        scale: The distance in pixels at which the similarity falls to 1/e.
        loss_weight: Multiplies the loss.
    """

    def __init__(self, scale: float = 8.0, loss_weight: float = 1.0) -> None:
        super().__init__()
        self.scale = scale
        self.loss_weight = loss_weight

    def forward(self, boxes: Tensor, truth: Tensor, weight: Tensor, avg_factor: float) -> Tensor:
        """The sum over (N, 4) corner boxes, weighted by (N,) and divided by `avg_factor`."""
        error = bbox_xyxy_to_cxcywh(boxes - truth) * boxes.new_tensor([1, 1, 0.5, 0.5])
        similarity = torch.exp(-error.norm(dim=1) / self.scale)
        return self.loss_weight * ((1 - similarity) * weight).sum() / avg_factor
