"""Joins the tracks of a lone drone that jumped when the camera jerked over an empty sky."""

import numpy as np

from mmuav.runtime.assignment import best_matches
from mmuav.runtime.offline.ends import likeness, tails_and_heads
from mmuav.runtime.offline.linking import USUAL_FRAME
from mmuav.runtime.offline.paths import Paths

REACH = 0.1  # the usual jump, as a share of the frame's longer side
DRIFT = 0.2  # how much that grows in a second

# In log-odds
PRIOR = 5.0  # for a match that is perfect in place and looks, in an empty sky
GAP_COST = 0.3  # a second
WITNESS_COST = 2.0  # for each other track, which may be the one, or shows that the camera stood
BORDER_COST = 3.0  # where one flew out of the frame and the other flew in
ONLINE_LINK = 3.0
_RIVALS = 8


def link_jumps(paths: Paths, max_gap: float) -> Paths:
    """How likely a far link is depends on who else is in view. `paths` holds no clutter."""
    if len(paths) < 2:
        return paths
    timeline, (tails, heads) = paths.timeline, tails_and_heads(paths)
    order = heads.frames.argsort(kind="stable")
    following = heads.frames[order].searchsorted(tails.frames, "right")[:, None] + range(_RIVALS)
    earlier, column = (following < len(paths)).nonzero()
    later = order[following[earlier, column]]
    tail, head = tails[earlier], heads[later]
    seconds = head.times - tail.times

    side = max(timeline.size or USUAL_FRAME)
    reach = np.maximum(REACH * side, 2 * tail.sizes)
    spread = reach + DRIFT * side * np.sqrt(seconds)
    # A prediction is worth little after a jerk, so the last place counts as much.
    move = head.centres - tail.centres
    camera = timeline.camera_move(tail.frames, head.frames, tail.centres)
    far = np.minimum(np.abs(move), np.abs(move - camera - tail.velocities * seconds))
    odds = PRIOR - (far / spread) ** 2 / 2 - 2 * np.log(spread / reach) - GAP_COST * seconds

    begun, ended = (
        np.bincount(frames, minlength=len(timeline) + 1).cumsum()
        for frames in (heads.frames, tails.frames + 1)
    )
    odds -= WITNESS_COST * ((begun - ended)[[tail.frames, head.frames]].max(0) - 1)
    odds += likeness(tail, head) - BORDER_COST * (tail.at_border & head.at_border) * (far > reach)
    # What the online tracker joined stays joined, unless a better link takes one of the ends.
    keys = _usual_keys(paths)
    odds = np.where(keys[earlier] == keys[later], np.maximum(odds, 0) + ONLINE_LINK, odds)
    return paths.joining(*best_matches((earlier, later), odds * (seconds <= max_gap)))


def _usual_keys(paths: Paths) -> np.ndarray:
    """The online track that gave each track most of its rows, (K,)."""
    pairs = np.column_stack([paths.tracks, paths.found.keys])
    pairs, counts = np.unique(pairs, axis=0, return_counts=True)
    pairs = pairs[np.lexsort((-counts, pairs[:, 0]))]
    return pairs[pairs[:, 0].searchsorted(np.arange(len(paths))), 1]
