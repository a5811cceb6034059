"""Adds up a track's class logits, and tells drones from birds and aircraft by the sum."""

import numpy as np

from mmuav.structures.detections import CLASSES

# A track's sums, (6,): the classes' logits, then these two
_LOG_SIDE, _WEIGHT = len(CLASSES), len(CLASSES) + 1
COLUMNS = len(CLASSES) + 2

_MAX_LOGIT_GAP = 4.0  # no one frame is surer than this
_SIDES = np.log(
    [6.0, 8.0]
)  # pixels; below the first a target has no shape, above the second it has
_SHAPELESS_SHARE = 0.02


def class_evidence(logits: np.ndarray, sides: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """What N detections add to their tracks' sums, (N, 6).

    Args:
        logits: The detector's, (N, 4).
        sides: Each box's longer side in pixels, (N,).
        weights: How much each counts, such as its score times its seconds, (N,).
    """
    logits = np.maximum(logits - logits.max(1, keepdims=True), -_MAX_LOGIT_GAP)
    return (np.array([*logits.T, np.log(sides), np.ones(len(sides))]) * weights).T


def decide_classes(sums: np.ndarray, drone_share: float) -> tuple[np.ndarray, np.ndarray]:
    """Each of (M, 6) tracks' index into `CLASSES`, and that class's probability, (M,) each.

    A track is a drone if that class has the probability `drone_share`. A tiny one needs far less,
    and one with no evidence none.
    """
    means = sums / np.maximum(sums[:, _WEIGHT, None], 1e-9)
    chances = np.exp(means[:, :_LOG_SIDE])  # the logits are bounded, and SciPy's softmax is slow
    chances /= chances.sum(1, keepdims=True)
    needed = np.interp(
        means[:, _LOG_SIDE], _SIDES, (min(_SHAPELESS_SHARE, drone_share), drone_share)
    )
    kinds = np.where(chances[:, 0] >= needed, 0, 1 + chances[:, 1:].argmax(1))
    return kinds, chances[np.arange(len(kinds)), kinds].astype(np.float32)
