"""A crop in the making, and what every step of that shares."""

from dataclasses import dataclass

import numpy as np

FAINTEST_STILL = 24  # grey levels; a fainter speck counts as a drone only when it moves
FAINTEST_ALONE = 45  # the same in a frame with no history, where dust cannot be seen to stand


@dataclass
class Crop:
    """A view now and at earlier times. `images` are float32, the present first."""

    images: list[np.ndarray]
    ages: list[float]
    drones: np.ndarray
    unclear: np.ndarray

    @property
    def size(self) -> int:
        return len(self.images[0])


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def draw_weighted(rng: np.random.Generator, running_sum: np.ndarray) -> int:
    return int(np.searchsorted(running_sum, rng.random() * running_sum[-1]))


def areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, 2:] - boxes[:, :2]).prod(1)
