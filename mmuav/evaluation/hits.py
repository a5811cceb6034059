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


def count_hits(frames: Iterable[tuple[np.ndarray, np.ndarray]], below: float = math.inf) -> Hits:
    """Pair true and reported boxes one to one, where their centres are within `TOLERANCE`.

    Args:
        frames: Each frame's true and reported corner boxes, (K, 4) and (N, 4).
        below: Count only true and false boxes whose longer side is under this many pixels.
    """
    hits = Hits()
    for truth, reported in frames:
        near = cdist(*((b[:, :2] + b[:, 2:]) / 2 for b in (truth, reported))) <= TOLERANCE
        rows, columns = linear_sum_assignment(near, maximize=True)
        rows, columns = rows[near[rows, columns]], columns[near[rows, columns]]
        true_counts, reported_counts = (
            (boxes[:, 2:] - boxes[:, :2]).max(1) < below for boxes in (truth, reported)
        )
        hits.found += int(true_counts[rows].sum())
        hits.missed += int(np.delete(true_counts, rows).sum())
        hits.false += int(np.delete(reported_counts, columns).sum())
    return hits
