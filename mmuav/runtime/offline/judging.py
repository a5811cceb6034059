"""Which tracks, and which of their stretches, are a flying thing, and of what kind."""

from itertools import accumulate

import numpy as np
from scipy.special import logit, softmax

from mmuav.runtime.offline.paths import Paths
from mmuav.structures.frames import DEFAULT_FRAME_RATE
from mmuav.structures.settings import DEFAULT_SENSITIVITY, StreamSettings

# In log-odds
STILL_TOLL = 0.6  # for each sighting of a track that stands against the background
MOVING_TOLL = -0.6  # and of one that travels: weak boxes along a path add up
REPORTED = 0.5  # for one that the online tracker reported
UNREPORTED = 0.0  # against one that it did not
MISS_COST = 0.3  # for a searched frame without a sighting
SWITCH_COST = 5.0  # for a target's coming, and for its going
LEAST_MEAN = 0.0  # of a whole track's sightings
SENSITIVITY_RANGE = 7.0  # how far the whole range of `sensitivity` moves a sighting's evidence
SUREST = 4.0  # no one frame is surer than this

DRONE_SHARE = 0.3  # a track counts as a drone if that class has this probability


def convincing(paths: Paths, settings: StreamSettings, known_keys: np.ndarray) -> Paths:
    """Keep the stretches whose evidence outweighs the cost of a target's coming and going.

    Evidence reaches a row from both sides, so a track's weak opening is kept with the rest of it.
    """
    steps, known = _evidence(paths, settings), paths.found.are_known(known_keys)
    steps[known] = 4 * SWITCH_COST
    missed = paths.timeline.misses(paths.frames[:-1], paths.frames[1:])
    doubts = np.where(paths.joined, np.minimum(MISS_COST * missed, SWITCH_COST), np.inf)
    before, after = _carried(steps[:-1], doubts), _carried(steps[:0:-1], doubts[::-1])[::-1]
    believed = before + steps + after > 0

    whole = paths.sums((steps - LEAST_MEAN) * believed) > 0
    whole &= paths.sums(believed & paths.found.reported) > 0
    whole |= paths.sums(known) > 0
    return paths.only(believed & whole[paths.tracks])


def classify(paths: Paths, known_keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each track's place in `CLASSES`, and its probability. In doubt it is a drone."""
    logits, scores = paths.found.class_logits.astype(np.float32), paths.found.scores[:, None] + 1e-6
    if not logits.shape[1]:
        return np.zeros(len(paths), np.int64), np.ones(len(paths))
    logits = np.maximum(logits - logits.max(1, keepdims=True), -SUREST)
    chances = softmax(paths.sums(logits * scores) / paths.sums(scores), 1)
    drones = (chances[:, 0] >= DRONE_SHARE) | (paths.sums(paths.found.are_known(known_keys)) > 0)
    kinds = np.where(drones, 0, 1 + chances[:, 1:].argmax(1))
    return kinds, chances[np.arange(len(kinds)), kinds]


def _evidence(paths: Paths, settings: StreamSettings) -> np.ndarray:
    """Each row's log-odds of a target against clutter, (R,)."""
    found, timeline = paths.found, paths.timeline
    odds = logit(found.scores.astype(float).clip(1e-3, 1 - 1e-3))
    odds += SENSITIVITY_RANGE * (settings.sensitivity - DEFAULT_SENSITIVITY)
    speeds = np.abs(paths.motion.velocities + timeline.common_flights[paths.frames])
    odds -= np.interp(speeds / (3 + 0.25 * paths.sizes), (0.5, 1.5), (STILL_TOLL, MOVING_TOLL))
    odds += np.where(found.reported | settings.hides(found.boxes), REPORTED, -UNREPORTED)
    # Frames close together repeat each other's errors.
    return odds.clip(max=SUREST) * min(timeline.step * DEFAULT_FRAME_RATE, 2)


def _carried(steps: np.ndarray, doubts: np.ndarray) -> np.ndarray:
    """What the rows before say of each row: Viterbi's margin between target and clutter."""

    def carry(margin: float, row: tuple[float, float]) -> float:
        return max(min(margin + row[0], SWITCH_COST) - row[1], -SWITCH_COST)

    rows = zip(map(float, steps), map(float, doubts), strict=True)
    return np.fromiter(accumulate(rows, carry, initial=-SWITCH_COST), float, len(steps) + 1)
