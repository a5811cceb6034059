"""The Identity Decision Layer (Eq. 29-32)."""

import numpy as np
import torch
from mmdet.registry import MODELS
from scipy.optimize import linear_sum_assignment
from torch import Tensor, nn

from mmuav.models.motion.base import SIZE, FrameFacts, border_nearness


@MODELS.register_module()
class IdentityDecisionLayer(nn.Module):
    """Gives each detection an active track, a dormant one, a new one or none.

    Args:
        match_threshold: theta_match, the score that continues an active track.
        wake_threshold: theta_wake, the score that wakes a dormant one.
        init_threshold: theta_init, the confidence with which a detection left over starts one.
        priority: lambda_pri, the head start of active tracks.
        newborn_column: Let every detection choose "none of these" within the assignment, at a
            learned level. Scores and thresholds are then log-odds against that choice.
    """

    def __init__(
        self,
        match_threshold: float = 0.5,
        wake_threshold: float = 0.3,
        init_threshold: float = 0.6,
        priority: float = 0.1,
        newborn_column: bool = False,
    ) -> None:
        super().__init__()
        self.match_threshold, self.wake_threshold = match_threshold, wake_threshold
        self.init_threshold, self.priority = init_threshold, priority
        self.newborn_column = newborn_column
        if newborn_column:
            self.newborn = nn.Sequential(nn.Linear(5, 16), nn.ReLU(), nn.Linear(16, 1))

    def newborn_level(self, boxes: Tensor, scores: Tensor, frame: FrameFacts) -> Tensor:
        """The log fit that a track must beat, (N, 1), for (N, 4) boxes with (N, 1) scores."""
        cues = [(boxes[:, SIZE] / 16).log(), border_nearness(boxes, frame.size), scores * 6 - 3]
        return self.newborn(torch.cat(cues, 1).clamp(-3, 3)) - 7  # about one newcomer a frame

    def match(self, log_scores: np.ndarray, active: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The matched detections and their tracks, (K,) each.

        Args:
            log_scores: The logarithm of Eq. 29, (N, M).
            active: Which columns are AID's, (M,).
        """
        scores = log_scores if self.newborn_column else np.exp(log_scores)
        arbitration = scores + self.priority * active  # Eq. 30
        margins = arbitration - np.where(active, self.match_threshold, self.wake_threshold)
        # A pair that cannot beat the newborn column is worth what that column is: nothing.
        gains = np.maximum(margins, 0) if self.newborn_column else arbitration
        detections, tracks = linear_sum_assignment(gains, maximize=True)  # Eq. 31
        accepted = margins[detections, tracks] > 0  # Eq. 32
        return detections[accepted], tracks[accepted]

    def newcomers(self, confidences: np.ndarray, matched: np.ndarray) -> np.ndarray:
        """Which of the (N,) detections start a track (Eq. 32). Waking wins where both apply."""
        starts = confidences > self.init_threshold
        starts[matched] = False
        return starts.nonzero()[0]
