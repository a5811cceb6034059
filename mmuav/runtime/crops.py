"""The small squares around candidates that the field detectors' second stage judges."""

import cv2
import numpy as np

CROP_SIDE = 32
WINDOW_RATIO = 2.0  # a window's side over its target's longer one
_OUTSIDE = (128,) * 4

# The second stage's outputs, (N, 9 + E)
OBJECTNESS = 0
CLASS_LOGITS = slice(1, 5)
BOX_CODE = slice(5, 9)
EMBEDDING = slice(9, None)


def windows_around(boxes: np.ndarray) -> np.ndarray:
    """Left, top and side of the square around each of (N, 4) centre-size boxes, (N, 3).

    Small targets get whole pixels at their own scale, so that no interpolation blurs them.
    """
    sides = np.maximum(WINDOW_RATIO * boxes[:, 2:4].max(1, keepdims=True), CROP_SIDE)
    return np.concatenate([np.rint(boxes[:, :2] - sides / 2), sides], 1)


def cut_crops(image: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """(N, 32, 32, 4) uint8 from an (H, W, 4) uint8 image and (N, 3) windows."""
    crops = np.empty((len(windows), CROP_SIDE, CROP_SIDE, 4), np.uint8)
    # Interpolation would skip the pixels of a large window, so that is cut larger and halved.
    sizes = np.where(windows[:, 2] > 2.25 * CROP_SIDE, 2 * CROP_SIDE, CROP_SIDE)
    steps = windows[:, 2] / sizes
    moves = np.zeros((len(windows), 2, 3))
    moves[:, 0, 0] = moves[:, 1, 1] = steps
    moves[:, :, 2] = windows[:, :2] + (steps[:, None] - 1) / 2
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    for crop, move, size in zip(crops, moves, sizes.tolist(), strict=True):
        if size == CROP_SIDE:
            cv2.warpAffine(image, move, (size, size), crop, flags, borderValue=_OUTSIDE)
        else:
            large = cv2.warpAffine(image, move, (size, size), None, flags, borderValue=_OUTSIDE)
            cv2.resize(large, crop.shape[:2], crop, interpolation=cv2.INTER_AREA)
    return crops


def encode_boxes(boxes: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """(N, 4) centre-size boxes relative to their (N, 3) windows."""
    sides = windows[:, 2:]
    offsets = ((boxes[:, :2] - windows[:, :2]) / sides - 0.5) * 4
    return np.concatenate([offsets, np.log(boxes[:, 2:4] / sides * 3)], 1)


def decode_boxes(codes: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """The inverse of `encode_boxes`."""
    sides = windows[:, 2:]
    centres = windows[:, :2] + (codes[:, :2] / 4 + 0.5) * sides
    return np.concatenate([centres, np.exp(np.minimum(codes[:, 2:], 2)) * sides / 3], 1)
