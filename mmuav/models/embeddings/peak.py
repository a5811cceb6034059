"""Features for detectors that end in a `CentreHead`."""

from collections.abc import Sequence
from typing import Any

from mmdet.models.utils import unpack_gt_instances
from mmdet.registry import TASK_UTILS
from mmdet.structures import SampleList
from torch import Tensor

from mmuav.models.embeddings.base import EmbeddingExtractor, Matched, match_by_overlap
from mmuav.models.heads.centre import CentreHead
from mmuav.structures.detections import Detections


@TASK_UTILS.register_module()
class PeakExtractor(EmbeddingExtractor):
    """A detection's feature is the head's input at its peak."""

    def detect(self, detector: Any, inputs: Tensor, shape: tuple[int, int]) -> list[Detections]:
        maps = detector.extract_feat(inputs)
        (outputs,) = detector.bbox_head(maps)
        return read_peaks(detector.bbox_head, outputs, maps[0], [shape] * len(inputs))

    def learn(
        self, detector: Any, inputs: Tensor, samples: SampleList
    ) -> tuple[dict, list[Matched]]:
        maps = detector.extract_feat(inputs)
        (outputs,) = detector.bbox_head(maps)
        truth, ignored, metas = unpack_gt_instances(samples)
        losses = detector.bbox_head.loss_by_feat(outputs, truth, metas, ignored)
        found = read_peaks(detector.bbox_head, outputs, maps[0], [s.img_shape for s in samples])
        return losses, match_by_overlap(found, samples)


def read_peaks(
    head: CentreHead, outputs: Tensor, features: Tensor | None, shapes: Sequence[tuple[int, int]]
) -> list[Detections]:
    """Decode the head's (B, 5, H, W) outputs, and pick from its (B, F, H, W) input."""
    found = []
    for image, shape in enumerate(shapes):
        detections, places = head.decode(outputs[image], shape)
        if features is not None:
            picked = features[image, :, places[:, 0], places[:, 1]]
            detections.features = picked.T.to(detections.boxes)
        found.append(detections)
    return found
