"""What every motion model offers."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from torch import Tensor, nn

# Every model's state, (M, D), begins with these columns. The rest are its own.
BOX = slice(0, 4)  # centre x, centre y, width, height in pixels
CENTRE = slice(0, 2)
SIZE = slice(2, 4)
VELOCITY = slice(4, 6)  # pixels a second
SPREAD = 8  # expected error of the predicted centre in pixels
PRESENCE = 9  # log-odds that the target is in view at the estimated box
SHARED_COLUMNS = 10


class Observation(NamedTuple):
    """What one frame says of each of M tracks. All but `boxes` are (M, 1).

    Attributes:
        boxes: The matched detection's centre and size, (M, 4); any valid box where not `seen`.
        scores: Its confidence; 0 where not `seen`.
        seen: 1 where a detection was matched, else 0.
        born: 1 where that detection starts the track, whose state is then all zeros.
        gap: Seconds since the detection before this frame (Eq. 20).
        crowding: A soft count of the detections within a box's width of the track.
        company: A soft count of the other tracks that are as near to those detections. Where
            it reaches `crowding`, drones have merged into one box, which is true to none.
    """

    boxes: Tensor
    scores: Tensor
    seen: Tensor
    born: Tensor
    gap: Tensor
    crowding: Tensor
    company: Tensor

    @classmethod
    def from_columns(cls, columns: Tensor) -> "Observation":
        """Name the columns of an (M, 10) matrix."""
        return cls(*columns.split([4, 1, 1, 1, 1, 1, 1], dim=1))


class FrameFacts(NamedTuple):
    """The frame as a whole.

    Attributes:
        size: Width and height in pixels, (2,).
        elapsed: Seconds since the last frame, (1,).
        jolt: How far the camera moved meanwhile in pixels, (1,).
    """

    size: Tensor
    elapsed: Tensor
    jolt: Tensor

    @classmethod
    def from_vector(cls, vector: Tensor) -> "FrameFacts":
        """Name the entries of a (4,) vector."""
        return cls(*vector.split([2, 1, 1]))


class MotionModel(nn.Module, ABC):
    """The motion side of AID and METM. It has no branch on its inputs, so that it exports."""

    columns: int
    """D, the width of the state."""

    @abstractmethod
    def predict(self, state: Tensor, hidden_for: Tensor, elapsed: Tensor) -> Tensor:
        """Move (M, D) states on by (1,) seconds; they were unseen for (M, 1) seconds before."""

    @abstractmethod
    def log_fit(self, predicted: Tensor, boxes: Tensor) -> Tensor:
        """How well (..., 4) centre-size boxes fit (..., D) predictions, as a logarithm, (...)."""

    @abstractmethod
    def correct(self, predicted: Tensor, observed: Observation, frame: FrameFacts) -> Tensor:
        """The (M, D) states after this frame."""

    def loss(self, predicted: Tensor, boxes: Tensor) -> Tensor | None:
        """For a model that learns: how badly (K, D) predictions explain their (K, 4) boxes."""
        return None


def box_scale(sizes: Tensor) -> Tensor:
    """sqrt(w h) of (..., 2) sizes, (..., 1)."""
    return (sizes[..., :1] * sizes[..., 1:]).sqrt()


def border_nearness(boxes: Tensor, frame_size: Tensor) -> Tensor:
    """For (M, 4) centre-size boxes, along x and y: 0 well inside, 1 on the border, 2 far out."""
    centres, sizes = boxes.split([2, 2], dim=1)
    return 1 - (centres.minimum(frame_size - centres) / sizes).tanh()
