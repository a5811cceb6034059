"""What a user chooses for one stream. Streams that share a model can each choose otherwise."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from mmuav.errors import InputError

CLASS_CHOICES = ("drone", "all")
DEFAULT_SENSITIVITY = 0.5


@dataclass(frozen=True, eq=False)
class StreamSettings:
    """Decides which tracks are reported, and never how they are followed.

    Attributes:
        ignore: Of the frames' size, (H, W) bool. No track is reported while its centre is on it.
        sensitivity: From 0 for few false alarms to 1 for few misses.
        classes: "drone", or "all" for every flying thing.
    """

    ignore: np.ndarray | None = None
    sensitivity: float = DEFAULT_SENSITIVITY
    classes: str = "drone"

    def __post_init__(self) -> None:
        if not (isinstance(self.sensitivity, Real) and 0 <= self.sensitivity <= 1):
            raise InputError(f"sensitivity is {self.sensitivity!r}; it must be from 0 to 1")
        if self.classes not in CLASS_CHOICES:
            raise InputError(f"classes is {self.classes!r}; choose {' or '.join(CLASS_CHOICES)}")

    def check_size(self, size: tuple[int, int] | None) -> None:
        """Refuse a frame whose width and height, where known, are not the mask's."""
        if self.ignore is not None and size is not None and self.ignore.shape[::-1] != tuple(size):
            height, width = self.ignore.shape
            raise InputError(
                f"the ignore mask is {width}x{height} pixels, but the frame is {size[0]}x{size[1]}"
            )

    def hides(self, boxes: np.ndarray) -> np.ndarray:
        """Which (K, 4) corner boxes the mask hides, (K,) bool. Its edge goes on past the border."""
        if self.ignore is None:
            return np.zeros(len(boxes), bool)
        last = np.array(self.ignore.shape[::-1]) - 1
        x, y = ((boxes[:, :2] + boxes[:, 2:]) / 2).clip(0, last).astype(int).T
        return self.ignore[y, x]
