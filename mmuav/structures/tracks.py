"""What a tracker reports."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Tracks:
    """The targets in one frame, a row each.

    Attributes:
        ids: (K,) int64. An id is never given to a second track of the same stream.
        boxes: Left, top, right, bottom in pixels, (K, 4). They may reach past the border.
        scores: Confidence from 0 to 1, (K,).
        velocities: x and y in pixels a second, (K, 2).
        seen: (K,) bool. False where the track coasts through a missed detection.
    """

    ids: np.ndarray
    boxes: np.ndarray
    scores: np.ndarray
    velocities: np.ndarray
    seen: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True)
class DormantTracks:
    """Targets that are out of sight but remembered, a row each.

    Attributes:
        ids: (K,) int64.
        boxes: Where each is predicted to be now: left, top, right, bottom in pixels, (K, 4).
        spreads: The expected error of that position in pixels, (K,).
        hidden_for: Seconds since each was last seen, (K,).
    """

    ids: np.ndarray
    boxes: np.ndarray
    spreads: np.ndarray
    hidden_for: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)
