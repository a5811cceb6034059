"""Boxes as numpy rows of left, top, right, bottom."""

import numpy as np


def box_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(K, 4) and (N, 4) left, top, right, bottom to (K, N); 0 for a box with no area."""
    left, top, right, bottom = first.T[:, :, None]
    width = np.minimum(right, second[:, 2]) - np.maximum(left, second[:, 0])
    height = np.minimum(bottom, second[:, 3]) - np.maximum(top, second[:, 1])
    overlap = width.clip(min=0) * height.clip(min=0)
    union = (right - left) * (bottom - top) + (second[:, 2:] - second[:, :2]).prod(1) - overlap
    return np.divide(overlap, union, out=np.zeros_like(overlap), where=overlap > 0)
