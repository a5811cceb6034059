"""Parts of a frame that a labeller marked as not to be judged."""

import numpy as np


def mostly_inside(boxes: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Which (N, 4) corner boxes have half their area or more in the union of (R, 4) regions."""
    # The regions' edges cut the plane into cells, each wholly inside or wholly outside.
    xs, ys = np.unique(regions[:, ::2]), np.unique(regions[:, 1::2])
    inside = np.zeros((len(xs[1:]), len(ys[1:])))
    for left, top, right, bottom in regions:
        inside[slice(*xs.searchsorted([left, right])), slice(*ys.searchsorted([top, bottom]))] = 1
    widths = np.diff(xs.clip(boxes[:, [0]], boxes[:, [2]]))
    heights = np.diff(ys.clip(boxes[:, [1]], boxes[:, [3]]))
    covered = (widths @ inside * heights).sum(1)
    return (covered > 0) & (2 * covered >= (boxes[:, 2:] - boxes[:, :2]).prod(1))
