"""What a thermal camera and its encoder do to a scene."""

import cv2
import numpy as np


def motion_blur(image: np.ndarray, move: np.ndarray) -> np.ndarray:
    """Smear an image along x and y pixels of camera movement."""
    reach = int(np.abs(move).max() / 2) + 1
    kernel = np.zeros((2 * reach + 1, 2 * reach + 1), np.float32)
    tip = np.rint(move / 2).astype(int)
    cv2.line(kernel, (reach - tip).tolist(), (reach + tip).tolist(), 1)
    return cv2.filter2D(image, -1, kernel / kernel.sum())


def digitise(image: np.ndarray, quality: int | None = None) -> np.ndarray:
    """Round a float32 image to uint8, and compress it if a JPEG quality is given."""
    image = cv2.convertScaleAbs(np.maximum(image, 0))
    if quality is None:
        return image
    encoded = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, quality))[1]
    return cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE)
