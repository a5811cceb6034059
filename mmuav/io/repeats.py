"""Notices a picture that is sent again, as by a thermal camera behind its closed shutter."""

from collections import deque
from itertools import pairwise
from statistics import median

import cv2
import numpy as np

MAX_FREEZE = 2.0
"""Seconds. A picture that stands for longer is taken for a still scene, and tracked as one."""
CALM = 0.6  # share of the usual mean change, under which a frame brings no new noise
CODEC_NOISE = 12 / 255  # of the full range; the most by which lossy coding changes a repeat
ABRUPT = 0.3  # share of the recent frames' largest changes that a repeat stays under
NOISY_SHARE = 0.1  # of pixels that change between new frames, where a sensor made them
FULL_RANGE = {1: 255, 2: 65535}  # by bytes a pixel; other types come from no lossy codec
SAMPLED_ROWS = 16
MARGIN = 8  # pixels at each edge, where a camera's telemetry goes on counting


class RepeatFinder:
    """One stream's test. Sensor noise makes new pictures differ all over; a repeat stops that dead.

    A scene without noise, such as a drawn one, is never found to repeat.
    """

    def __init__(self) -> None:
        self._pictures: deque[np.ndarray] = deque(maxlen=4)  # the last new ones
        self._changes: deque[float] = deque(maxlen=9)  # their mean changes
        self._previous: np.ndarray | None = None
        self._limit = 0.0  # the largest change of a pixel that the current freeze allows
        self._frozen_for = 0.0
        self._was_calm = False

    def __call__(self, image: np.ndarray, elapsed: float) -> bool:
        """Whether `image` repeats the last new one. It must not be changed afterwards."""
        if min(image.shape[:2]) > 4 * MARGIN:
            image = image[MARGIN:-MARGIN, MARGIN:-MARGIN]
        if image.dtype not in (np.uint8, np.uint16):
            image = image.astype(np.float32)
        previous, self._previous = self._previous, image
        if previous is None or (previous.shape, previous.dtype) != (image.shape, image.dtype):
            self._pictures.clear()
        else:
            rows = np.s_[:: max(1, len(image) // SAMPLED_ROWS)]
            change = cv2.norm(image[rows], previous[rows], cv2.NORM_L1)
            if len(self._pictures) > 1 and self._stands_still(image, change):
                self._frozen_for += elapsed
                if self._frozen_for <= MAX_FREEZE:
                    return True
                self._pictures.clear()
            self._changes.append(change)
        self._frozen_for = 0.0
        self._pictures.append(image)
        return False

    def _stands_still(self, image: np.ndarray, change: float) -> bool:
        is_calm = change <= CALM * median(self._changes)
        was_calm, self._was_calm = self._was_calm, is_calm
        largest = cv2.norm(image, self._pictures[-1], cv2.NORM_INF)
        if self._frozen_for:  # an encoder may code the picture anew, but not time after time
            return largest <= self._limit and (is_calm or was_calm)
        if largest > CODEC_NOISE * FULL_RANGE.get(image.itemsize, 0):
            return False
        self._limit = _largest_repeat(list(self._pictures))
        return largest <= self._limit


def _largest_repeat(pictures: list[np.ndarray]) -> float:
    """The most that a pixel may change in a repeat of the last; negative if none can be told."""
    first, last = pictures[0], pictures[-1]
    if np.count_nonzero(first[::8] != last[::8]) < NOISY_SHARE * last[::8].size:
        return -1
    return ABRUPT * min(cv2.norm(a, b, cv2.NORM_INF) for a, b in pairwise(pictures))
