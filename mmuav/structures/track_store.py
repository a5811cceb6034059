"""One video's tracks: a row a track, and no object a track."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from mmuav.structures.tracks import UNREPORTED

NEW_ROW = -1
"""In `TrackStore.select`, asks for a blank row."""


@dataclass
class TrackStore:
    """The learned state is in tensors; the bookkeeping is in numpy, which is faster at this size.

    Attributes:
        motion: The motion model's state, (M, D).
        history: The temporal attention's cached keys and values, (M, T, 2C + 1).
        summary: Each track's appearance, h-bar of Eq. 8, (M, C).
        ids: Public ids, or `UNREPORTED`, (M,). They are unbounded, unlike tokens.
        tokens: Rows of the identity dictionary, k_m of Eq. 3, (M,). Tracks may share one.
        hidden_for: Seconds since the last detection, (M,). Active tracks have 0.
        shown: Whether the last frame reported the track, (M,).
    """

    motion: Tensor
    history: Tensor
    summary: Tensor
    ids: np.ndarray
    tokens: np.ndarray
    hidden_for: np.ndarray
    shown: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    def select(self, rows: np.ndarray) -> "TrackStore":
        """A store of these rows, with zeros and no id for each `NEW_ROW`."""
        index = torch.from_numpy(rows % (len(self) + 1)).to(self.motion.device)

        def pick(values: Tensor) -> Tensor:
            blank = values.new_zeros((1, *values.shape[1:]))
            return torch.cat([values, blank]).index_select(0, index)

        return TrackStore(
            pick(self.motion),
            pick(self.history),
            pick(self.summary),
            np.concatenate([self.ids, [UNREPORTED]])[rows],
            np.concatenate([self.tokens, [0]])[rows],
            np.concatenate([self.hidden_for, [0.0]])[rows],
            np.concatenate([self.shown, [False]])[rows],
        )
