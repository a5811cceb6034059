"""Trains the context-aware tracker: it tracks a clip as ever, but the truth makes its decisions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import torch
import torch.nn.functional as F
from mmdet.structures.bbox import bbox_xyxy_to_cxcywh
from torch import Tensor

from mmuav.models.identity.losses import ScoredPairs, odds_losses, score_losses
from mmuav.models.identity.pairs import IMPOSSIBLE, centre_size_iou
from mmuav.models.motion.base import BOX, PRESENCE, MotionModel
from mmuav.structures.detections import CLUTTER, LabelledFrame
from mmuav.structures.track_store import NEW_ROW

if TYPE_CHECKING:
    from mmuav.models.trackers.context_aware import ContextAwareTracker, Proposal, TrackerState

PRESENT_IOU = 0.35  # an estimate further off than this is not worth reporting


@dataclass
class Lesson:
    """One frame of a clip, with its answers: P pairs, and the M rows stored after it.

    Attributes:
        proposal: The scored pairs.
        graded: The pairs that have a right answer, (P,) bool.
        correct: The pairs of one target, (P,) bool.
        predicted: Motion states before the frame's detections, (M, D).
        corrected: And after, (M, D).
        detected: The matched detections' centres and sizes, (M, 4).
        continued: The rows of true targets that were detected again, (M,) bool.
        truth: True centres and sizes, (M, 4).
        visible: The rows whose target is in the truth, (M,) bool.
    """

    proposal: "Proposal"
    graded: np.ndarray
    correct: np.ndarray
    predicted: Tensor
    corrected: Tensor
    detected: np.ndarray
    continued: np.ndarray
    truth: np.ndarray
    visible: np.ndarray


@dataclass(frozen=True)
class Teacher:
    """Makes a clip's losses.

    Attributes:
        aid_weight: lambda_AID of Eq. 35.
        metm_weight: lambda_METM of Eq. 35.
        hide_share: The share of targets that are hidden for a random span of each clip. Real
            labels have next to no disappearances for METM to learn from.
    """

    aid_weight: float = 1.0
    metm_weight: float = 1.0
    hide_share: float = 0.3

    def losses(
        self, tracker: "ContextAwareTracker", clip: Sequence[LabelledFrame]
    ) -> dict[str, Tensor]:
        """The tracking losses, and the motion model's if it learns."""
        network = tracker.network
        lessons = follow_truth(tracker, hide_spans(clip, self.hide_share))
        # DDP waits for a gradient for every parameter, whatever this clip happens to hold.
        zero = 0 * torch.stack([parameter.sum() for parameter in network.parameters()]).sum()
        aid = metm = zero
        pairs = _scored_pairs(lessons)
        if len(pairs.log_scores):
            aid, metm = odds_losses(pairs) if network.idl.newborn_column else score_losses(pairs)
        return dict(
            loss_aid=self.aid_weight * aid + zero,
            loss_metm=self.metm_weight * metm,
            **_motion_losses(network.motion, lessons),
        )


def hide_spans(clip: Sequence[LabelledFrame], share: float) -> Sequence[LabelledFrame]:
    """Remove a share of the targets, each for a random span that ends within the clip."""
    if len(clip) < 3 or not share:
        return clip
    targets = torch.cat([frame.true_identities for frame in clip]).unique()
    targets = targets[torch.rand(len(targets)).to(targets.device) < share]
    ends = torch.randint(1, len(clip) - 1, (2, len(targets))).to(targets.device)
    first, last = ends.min(0).values, ends.max(0).values
    frames = []
    for index, frame in enumerate(clip):
        hidden = targets[(first <= index) & (index <= last)]
        detected = ~torch.isin(frame.identities, hidden)
        visible = ~torch.isin(frame.true_identities, hidden)
        frames.append(
            replace(
                frame,
                detections=frame.detections[detected],
                identities=frame.identities[detected],
                true_boxes=frame.true_boxes[visible],
                true_identities=frame.true_identities[visible],
            )
        )
    return frames


def follow_truth(tracker: "ContextAwareTracker", clip: Sequence[LabelledFrame]) -> list[Lesson]:
    """Track the clip with true matches, and with tokens dealt at random (section 3.3)."""
    state = tracker.new_state()
    state.token_order = torch.randperm(len(state.token_order)).numpy()
    owners = np.zeros(0, np.int64)
    lessons = []
    for frame in clip:
        lesson, owners = _follow_frame(tracker, state, frame, owners)
        lessons.append(lesson)
    return lessons


def _follow_frame(
    tracker: "ContextAwareTracker", state: "TrackerState", frame: LabelledFrame, owners: np.ndarray
) -> tuple[Lesson, np.ndarray]:
    """One frame's lesson, and the true identity of each stored row, given those before, (M,)."""
    idl = tracker.network.idl
    identities = frame.identities.numpy(force=True)
    # A detector that is still learning scores even its true detections low.
    strong = (frame.detections.scores >= tracker.min_score).numpy(force=True)
    proposal = tracker.propose(state, frame.detections, frame.info, strong | (identities >= 0))
    identities = identities[proposal.order]

    same = identities[:, None] == owners
    among_clutter = same & (owners == CLUTTER)
    same &= ~among_clutter
    # Clutter has no identity, so the tracker links it as it will in use, and is not graded on it.
    links = idl.match(np.where(among_clutter, proposal.matrix(), IMPOSSIBLE), proposal.active)
    matched, tracks = np.concatenate([same.nonzero(), links], 1)
    confidences = np.where(identities == CLUTTER, proposal.detections[:, 4], np.inf)
    outcome = tracker.commit(state, proposal, matched, tracks, idl.newcomers(confidences, matched))
    tracker.report(state, outcome)

    correct = same[proposal.pairs]
    out_of_reach = same.any(1)
    out_of_reach[proposal.pairs[0][correct]] = False
    graded = ~among_clutter[proposal.pairs] & ~out_of_reach[proposal.pairs[0]]

    born = outcome.rows == NEW_ROW
    owners = np.concatenate([owners[outcome.rows[~born]], identities[outcome.sources[born]]])
    rows, targets = (owners[:, None] == frame.true_identities.numpy(force=True)).nonzero()
    truth, visible = np.ones((len(owners), 4), np.float32), np.zeros(len(owners), bool)
    truth[rows] = bbox_xyxy_to_cxcywh(frame.true_boxes).numpy(force=True)[targets]
    visible[rows] = owners[rows] != CLUTTER
    continued = (outcome.sources >= 0) & ~born & (owners != CLUTTER)
    motion = (outcome.predicted, state.store.motion)
    detected = outcome.detections[:, BOX]
    return Lesson(proposal, graded, correct, *motion, detected, continued, truth, visible), owners


def _scored_pairs(lessons: Sequence[Lesson]) -> ScoredPairs:
    """The graded pairs of all frames, so that the losses cost one pass and not one a frame."""
    columns, detections, tracks = [], 0, 0
    for lesson in lessons:
        proposal = lesson.proposal
        detection_rows, track_rows = proposal.pairs
        numbers = [detection_rows + detections, track_rows + tracks]
        columns.append(np.stack([*numbers, proposal.active[track_rows], lesson.correct]))
        detections, tracks = detections + len(proposal.order), tracks + len(proposal.active)
    graded = np.concatenate([lesson.graded for lesson in lessons])
    log_scores = torch.cat([lesson.proposal.log_scores for lesson in lessons])[graded]
    table = torch.from_numpy(np.concatenate(columns, 1)[:, graded]).to(log_scores.device)
    return ScoredPairs(log_scores, table[0], table[1], table[2].bool(), table[3].bool())


def _motion_losses(motion: MotionModel, lessons: Sequence[Lesson]) -> dict[str, Tensor]:
    """How well a learned motion model predicts detections, places boxes and judges presence."""
    predicted = torch.cat([lesson.predicted for lesson in lessons])
    corrected = torch.cat([lesson.corrected for lesson in lessons])
    detected, continued, truth, visible = (
        torch.from_numpy(np.concatenate([getattr(lesson, name) for lesson in lessons])).to(
            predicted.device
        )
        for name in ("detected", "continued", "truth", "visible")
    )
    forecast = motion.loss(predicted[continued], detected[continued])
    if forecast is None:
        return {}
    count = visible.sum().clamp(min=1)
    overlaps = centre_size_iou(corrected[:, BOX], truth) * visible
    present = (overlaps > PRESENT_IOU).float()
    presence = F.binary_cross_entropy_with_logits(corrected[:, PRESENCE], present, reduction="sum")
    # The weights make these three gradients alike in size.
    return dict(
        loss_forecast=0.1 * forecast,
        loss_box=2 * (visible.sum() - overlaps.sum()) / count,
        loss_presence=2 * presence / max(len(present), 1),
    )
