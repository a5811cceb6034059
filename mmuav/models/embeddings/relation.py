"""Features for a detector whose neck is a `RelationNeck`."""

from dataclasses import replace
from typing import Any

from mmdet.registry import TASK_UTILS
from mmdet.structures import SampleList

from mmuav.models.embeddings.box_feature import BoxFeatureExtractor
from mmuav.structures.detections import Detections


@TASK_UTILS.register_module()
class RelationExtractor(BoxFeatureExtractor):
    """Gives each box the neck's identity features at its centre. They have the neck's channels."""

    def __init__(self) -> None:
        super().__init__()

    def _detect_in(self, detector: Any, maps: Any, samples: SampleList) -> list[Detections]:
        found = super()._detect_in(detector, maps, samples)
        boxes = [own.boxes for own in found]
        features = detector.neck.embed_boxes(maps, boxes, samples[0].batch_input_shape)
        return [replace(own, features=rows) for own, rows in zip(found, features, strict=True)]
