"""Notices a picture that is sent again, as by a thermal camera behind its closed shutter."""

from collections import deque
from statistics import median

import cv2
import numpy as np

MAX_FREEZE = 2.0
"""Seconds. A picture that stands for longer is taken for a still scene, and tracked as one."""
CALM = 0.6  # share of the usual mean change, above which a frame is surely new
CODEC_NOISE = 12  # grey levels; the most by which lossy coding changes a pixel of a repeat
ABRUPT = 0.25  # share of the last new frame's largest change that a repeat stays under
NOISY_SHARE = 0.1  # of pixels that change between new frames, where a sensor made them
SAMPLED_ROWS = 16


class RepeatFinder:
    """One stream's test. Sensor noise makes new pictures differ all over; a repeat stops that dead.

    A scene without noise, such as a drawn one, is never found to repeat.
    """

    def __init__(self) -> None:
        self._images: deque[np.ndarray] = deque(maxlen=2)
        self._changes: deque[float] = deque(maxlen=9)  # mean, of the last new frames
        self._limit = 0.0  # the largest change of a pixel that the current freeze allows
        self._frozen_for = 0.0

    def __call__(self, image: np.ndarray, elapsed: float) -> bool:
        """Whether `image` repeats the last one. Images must not be changed afterwards."""
        images = self._images
        if images and (images[-1].shape, images[-1].dtype) != (image.shape, image.dtype):
            images.clear()
        is_repeat = False
        if images:
            rows = np.s_[:: max(1, len(image) // SAMPLED_ROWS)]
            change = cv2.norm(image[rows], images[-1][rows], cv2.NORM_L1)
            if len(images) == 2 and change <= CALM * median(self._changes):
                if not self._frozen_for:
                    self._limit = _largest_repeat(*images)
                is_repeat = cv2.norm(image, images[-1], cv2.NORM_INF) <= self._limit
            self._frozen_for = self._frozen_for + elapsed if is_repeat else 0.0
            is_repeat = is_repeat and self._frozen_for <= MAX_FREEZE
            if not is_repeat:
                self._changes.append(change)
        images.append(image)
        return is_repeat


def _largest_repeat(before: np.ndarray, last: np.ndarray) -> float:
    """The most that a pixel may change in a repeat of `last`; negative if none can be told."""
    if np.count_nonzero(before[::8] != last[::8]) < NOISY_SHARE * last[::8].size:
        return -1
    if last.dtype != np.uint8:
        return 0
    return min(CODEC_NOISE, ABRUPT * cv2.norm(before, last, cv2.NORM_INF))
