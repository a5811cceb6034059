"""The count behind IDF1."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from mmuav.evaluation.pairing import MATCH_SIMILARITY, FramePair


def identity_hits(pairs: Sequence[FramePair]) -> int:
    """IDTP: the boxes that match when each target is given the one track that suits it best.

    TrackEval pads the truth-by-track matrix to a square: 20 GB for a poor result with 30,000 ids.
    """
    matches = [np.empty((2, 0), np.int64)]
    for pair in pairs:
        rows, columns = np.nonzero(pair.similarity >= MATCH_SIMILARITY)
        matches.append(np.stack([pair.truth.ids[rows], pair.result.ids[columns]]))
    targets, tracks = (np.unique(ids, return_inverse=True)[1] for ids in np.hstack(matches))
    together = np.zeros((targets.max(initial=0) + 1, tracks.max(initial=0) + 1))
    np.add.at(together, (targets, tracks), 1)
    return int(together[linear_sum_assignment(together, maximize=True)].sum())
