"""Brings any camera's frames to 8 bits."""

import numpy as np


class IntensityMapper:
    """One stream's mapping to uint8, grey (H, W) or BGR (H, W, 3)."""

    def __call__(self, image: np.ndarray, elapsed: float) -> np.ndarray:
        if image.ndim == 3 and image.shape[2] == 1:
            image = image[..., 0]
        return np.ascontiguousarray(image, dtype=np.uint8)
