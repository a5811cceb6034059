"""One box on several drones, while they pass in front of each other."""

import numpy as np

from mmuav.runtime.nearby import pairs_within
from mmuav.runtime.steps import Matches, ScoredFrame
from mmuav.runtime.store import BOX, CENTRE, SIZE, TrackStore, corners, longer_sides

_REACH = 0.4  # of the merged box's sides
_LONGEST = 0.5  # seconds for which a member may go without the box
_TRUST = 0.5  # in the merged box's centre; a detector does not quite box the union


def share_merged_boxes(store: TrackStore, scored: ScoredFrame, matches: Matches) -> None:
    """Let a box that covers a lost track too move both alike, and teach neither its size or look.

    Its centre lies between the drones. The track that took it for its own would gain the other's
    velocity, and the two would seem to bounce.

    Args:
        store: The tracks.
        scored: Its `observed`, `features` and `predicted` are changed.
        matches: The frame's.
    """
    lost = store.shown & (store.hidden_for < _LONGEST)
    lost[matches[1]] = False
    if not lost.any():
        return
    observed, forecast = scored.observed, scored.forecast
    found, holders = (side[store.shown[matches[1]]] for side in matches)
    covers, members = _covering(observed[found, BOX], forecast[lost, BOX])
    if not len(members):
        return
    members = lost.nonzero()[0][members]
    groups, group_of = np.unique(covers, return_inverse=True)
    found, holders = found[groups], holders[groups]

    union, boxes = corners(forecast[holders, BOX]), corners(forecast[members, BOX])
    np.minimum.at(union[:, :2], group_of, boxes[:, :2])
    np.maximum.at(union[:, 2:], group_of, boxes[:, 2:])
    surprises = _TRUST * (observed[found, CENTRE] - (union[:, :2] + union[:, 2:]) / 2)
    observed[found, CENTRE] = forecast[holders, CENTRE] + surprises
    observed[found, SIZE] = forecast[holders, SIZE]
    scored.features[found] = 0
    scored.predicted[members, CENTRE] += surprises[group_of] / 2  # about the filter's gain


def _covering(found: np.ndarray, lost: np.ndarray) -> Matches:
    """For each of (M, 4) lost boxes that lies in one of (N, 4) found ones, the rows of both."""
    (rows, columns), _ = pairs_within(found[:, CENTRE], lost[:, CENTRE], longer_sides(lost))
    apart = np.hypot(*((found[rows, CENTRE] - lost[columns, CENTRE]) / found[rows, SIZE]).T)
    order = apart.argsort(kind="stable")
    order = order[apart[order] < _REACH]
    nearest = order[np.unique(columns[order], return_index=True)[1]]
    return rows[nearest], columns[nearest]
