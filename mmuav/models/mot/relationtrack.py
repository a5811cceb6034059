"""RelationTrack: Relation-aware Multiple Object Tracking with Decoupled Representation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from mmdet.registry import MODELS
from mmdet.structures import TrackSampleList
from torch import Tensor, nn

from mmuav.models.mot.base import StreamingMOTModel
from mmuav.models.necks.relation import DisentangledLevels
from mmuav.structures.detections import Detections

_INITIAL_TASK_WEIGHTS = (-1.85, -1.05)  # FairMOT's


@MODELS.register_module()
class RelationTrack(StreamingMOTModel):
    """Detects targets and embeds their identities with one network (Fig. 2).

    Args:
        backbone: Any mmdet backbone.
        neck: A `RelationNeck` that gives one level.
        bbox_head: An `UnclippedCenterNetHead`.
        reid_head: An `IdentityClassifierHead`.
        kwargs: `StreamingMOTModel`'s arguments.
    """

    def __init__(
        self, backbone: dict, neck: dict, bbox_head: dict, reid_head: dict, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.backbone = MODELS.build(backbone)
        self.neck = MODELS.build(neck)
        self.bbox_head = MODELS.build(bbox_head)
        self.reid_head = MODELS.build(reid_head)
        self.task_weights = nn.Parameter(torch.tensor(_INITIAL_TASK_WEIGHTS))

    def extract_feat(self, inputs: Tensor) -> DisentangledLevels:
        """Detection and identity features of normalised (B, C, H, W) inputs."""
        return self.neck(self.backbone(inputs))

    def find_targets(self, inputs: Tensor, shape: tuple[int, int]) -> list[Detections]:
        levels = self.extract_feat(inputs)
        found = self.bbox_head.detect(levels[0], inputs.shape[3] / levels[0].shape[3], shape)
        features = self.neck.embed_boxes(levels, [own.boxes for own in found], inputs.shape[2:])
        return [
            replace(own, features=self.reid_head(rows))
            for own, rows in zip(found, features, strict=True)
        ]

    def loss(
        self, inputs: Sequence[Tensor], data_samples: TrackSampleList, **kwargs: Any
    ) -> dict[str, Tensor]:
        """Eq. 17's two terms as `loss_detection` and `loss_reid`, and their parts for the log.

        Frames must be of one size. Each is a sample of its own, whatever clip it came in.
        """
        images = self.data_preprocessor.normalise(torch.cat(list(inputs)))
        truth = [frame.gt_instances for clip in data_samples for frame in clip.video_data_samples]
        levels = self.extract_feat(images)

        parts = self.bbox_head.loss_by_feat(
            *self.bbox_head(levels), truth, [dict(batch_input_shape=images.shape[2:])]
        )
        detection = torch.stack(list(parts.values())).sum()  # Eq. 16
        identities = torch.cat([frame.instances_ids for frame in truth])
        boxes = [frame.bboxes for frame in truth]
        features = torch.cat(self.neck.embed_boxes(levels, boxes, images.shape[2:]))
        reid = self.reid_head.loss(features, identities)

        detection_weight, reid_weight = self.task_weights
        # With nothing to name, the ReID loss of 0 would drive its weight down without bound.
        reid_weight = reid_weight * (identities >= 0).any()
        return dict(
            loss_detection=_weighted(detection, detection_weight),
            loss_reid=_weighted(reid, reid_weight),
            reid=reid.detach(),
            **{name.removeprefix("loss_"): part.detach() for name, part in parts.items()},
        )


def _weighted(loss: Tensor, weight: Tensor) -> Tensor:
    """One task's term of Eq. 17."""
    return (loss * torch.exp(-weight) + weight) / 2
