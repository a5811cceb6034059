"""L_AID and L_METM of Eq. 35, which the paper names but does not define."""

from dataclasses import dataclass

import torch
from torch import Tensor

LOG_LIMIT = 25.0


@dataclass
class ScoredPairs:
    """A clip's pairs, all frames together. Every attribute is (P,).

    Attributes:
        log_scores: The logarithm of Eq. 29.
        detections: The detection's number, unique in the clip.
        tracks: The track's number, unique to the track and frame.
        active: Whether AID scored the pair.
        correct: Whether the detection is that track's.
    """

    log_scores: Tensor
    detections: Tensor
    tracks: Tensor
    active: Tensor
    correct: Tensor


def score_losses(pairs: ScoredPairs) -> tuple[Tensor, Tensor]:
    """For scores as printed: binary cross-entropy on Eq. 17, and on Eq. 28.

    L_AID is averaged over correct pairs, as wrong ones outnumber them by the size of the swarm. It
    needs its negatives: without them a newcomer also scores 1 with the nearest track.

    L_METM's negatives can drive every score of Eq. 28 under theta_wake. So it leaves out the
    detections that an active track owns, which Eq. 30 gives to that track anyway, and the other
    negatives together weigh only as much as the positives.
    """
    log_scores = pairs.log_scores.clamp(-LOG_LIMIT, -1e-6)
    errors = -torch.where(pairs.correct, log_scores, (-log_scores.expm1()).log())
    continued = pairs.correct & pairs.active
    dormant = ~pairs.active & ~torch.isin(pairs.detections, pairs.detections[continued])
    return (
        errors[pairs.active].sum() / continued.sum().clamp(min=1),
        _mean(errors[dormant & pairs.correct]) + _mean(errors[dormant & ~pairs.correct]),
    )


def odds_losses(pairs: ScoredPairs, rounds: int = 3) -> tuple[Tensor, Tensor]:
    """For log-odds: each detection's cross-entropy over all tracks and the newborn column.

    A plain softmax would forget that a track takes one detection at most, and so would learn to
    distrust every hidden track near a visible one. A few rounds of belief propagation discount
    each pair by its rivals first, as the Hungarian assignment will.

    Returns:
        The part from detections that continue an active track or start one, and the part from
        those that wake a dormant track, each over the number of detections.
    """
    count = int(pairs.detections.max()) + 1
    odds = pairs.log_scores.double().clamp(-LOG_LIMIT, LOG_LIMIT).exp()
    claims = odds
    for _ in range(rounds):
        messages_to_tracks = odds / (1 + _sum_of_others(claims, pairs.detections))
        claims = odds / (1 + _sum_of_others(messages_to_tracks, pairs.tracks))
    totals = 1 + claims.new_zeros(count).index_add(0, pairs.detections, claims)
    owners = pairs.detections[pairs.correct]
    errors = totals.log().index_add(0, owners, -claims[pairs.correct].log()).float()
    woken = torch.zeros_like(errors, dtype=torch.bool)
    woken[pairs.detections[pairs.correct & ~pairs.active]] = True
    return errors[~woken].sum() / count, errors[woken].sum() / count


def _mean(errors: Tensor) -> Tensor:
    return errors.sum() / max(len(errors), 1)


def _sum_of_others(values: Tensor, groups: Tensor) -> Tensor:
    sums = values.new_zeros(int(groups.max()) + 1).index_add(0, groups, values)
    return (sums[groups] - values).clamp(min=0)
