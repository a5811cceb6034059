"""Detection alone, judged by centres: IoU says little of a box that is six pixels wide."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

TOLERANCE = 5.0  # pixels


@dataclass
class Hits:
    """Counts of boxes."""

    found: int = 0
    missed: int = 0
    false: int = 0

    @property
    def f1(self) -> float:
        return 2 * self.found / max(2 * self.found + self.missed + self.false, 1)


def count_hits(
    frames: Iterable[tuple[np.ndarray, np.ndarray]], below: float = math.inf, share: float = 0.0
) -> Hits:
    """Pair true and reported boxes one to one, where their centres are within `TOLERANCE`.

    Args:
        frames: Each frame's true and reported corner boxes, (K, 4) and (N, 4).
        below: Count only true and false boxes whose longer side is under this many pixels.
        share: Allow this share of a true box's longer side, where that is more.
    """
    hits = Hits()
    for truth, reported in frames:
        true_sides, sides = ((b[:, 2:] - b[:, :2]).max(1) for b in (truth, reported))
        distances = cdist(*((b[:, :2] + b[:, 2:]) / 2 for b in (truth, reported)))
        near = distances <= np.maximum(share * true_sides, TOLERANCE)[:, None]
        rows, columns = linear_sum_assignment(near, maximize=True)
        rows, columns = rows[near[rows, columns]], columns[near[rows, columns]]
        hits.found += int((true_sides[rows] < below).sum())
        hits.missed += int((np.delete(true_sides, rows) < below).sum())
        hits.false += int((np.delete(sides, columns) < below).sum())
    return hits
