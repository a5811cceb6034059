"""Features for one-stage and two-stage detectors: a feature map averaged over each box."""

from collections.abc import Sequence
from typing import Any

import torch
from mmcv.ops import roi_align
from mmdet.registry import TASK_UTILS
from mmdet.structures import SampleList
from mmdet.structures.bbox import bbox2roi
from torch import Tensor

from mmuav.models.embeddings.base import (
    EmbeddingExtractor,
    Matched,
    input_samples,
    match_by_overlap,
)
from mmuav.structures.detections import Detections


@TASK_UTILS.register_module()
class BoxFeatureExtractor(EmbeddingExtractor):
    """For any `SingleStageDetector` or `TwoStageDetector`, whose `test_cfg` chooses the boxes.

    Args:
        level: Which of the neck's outputs to sample; 0 is the finest. Features have its channels.
    """

    def __init__(self, level: int = 0) -> None:
        self.level = level

    def detect(self, detector: Any, inputs: Tensor, shape: tuple[int, int]) -> list[Detections]:
        samples = input_samples(inputs, [shape] * len(inputs))
        return self._detect_in(detector, detector.extract_feat(inputs), samples)

    def learn(
        self, detector: Any, inputs: Tensor, samples: SampleList
    ) -> tuple[dict, list[Matched]]:
        # A detector's `loss` does not return its feature maps, so catch them on their way.
        caught = []
        source = detector.neck if detector.with_neck else detector.backbone
        with source.register_forward_hook(lambda _module, _inputs, maps: caught.append(maps)):
            losses = detector.loss(inputs, samples)
        return losses, match_by_overlap(self._detect_in(detector, caught[0], samples), samples)

    def _detect_in(
        self, detector: Any, maps: Sequence[Tensor], samples: SampleList
    ) -> list[Detections]:
        with torch.no_grad():
            if hasattr(detector, "roi_head"):
                proposals = detector.rpn_head.predict(maps, samples)
                results = detector.roi_head.predict(maps, proposals, samples)
            else:
                results = detector.bbox_head.predict(maps, samples)
        boxes = [result.bboxes.float() for result in results]
        level = maps[self.level].float()
        scale = level.shape[-1] / samples[0].batch_input_shape[1]
        features = roi_align(level.contiguous(), bbox2roi(boxes), 1, scale).flatten(1)
        return [
            Detections(frame_boxes, result.scores.float(), frame_features)
            for frame_boxes, result, frame_features in zip(
                boxes, results, features.split([len(b) for b in boxes]), strict=True
            )
        ]
