"""One frame's detections, with and without their truth."""

from dataclasses import dataclass

from torch import Tensor

from mmuav.structures.frames import FrameInfo

CLUTTER = -1
"""The identity of a detection that matches no true target."""


@dataclass
class Detections:
    """What a detector found in one frame.

    Attributes:
        boxes: Left, top, right, bottom in pixels, (N, 4) float32.
        scores: Confidence from 0 to 1, (N,).
        features: The detector's appearance features, (N, F). None for boxes from a file.
    """

    boxes: Tensor
    scores: Tensor
    features: Tensor | None = None

    def __len__(self) -> int:
        return self.scores.shape[0]

    def __getitem__(self, rows: Tensor) -> "Detections":
        features = None if self.features is None else self.features[rows]
        return Detections(self.boxes[rows], self.scores[rows], features)


@dataclass
class LabelledFrame:
    """One frame of a training clip, as a tracker learns from it.

    Attributes:
        detections: N detections. Their features may carry gradients.
        identities: Each detection's true identity or `CLUTTER`, (N,) int64. None occurs twice.
        true_boxes: Every visible target, detected or not, (K, 4).
        true_identities: Their identities, from 0 up, (K,) int64.
        info: The frame's size and time step.
    """

    detections: Detections
    identities: Tensor
    true_boxes: Tensor
    true_identities: Tensor
    info: FrameInfo
