"""Which of the stored tracks are output, and with which box."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from mmuav.models.motion.base import BOX, PRESENCE, SPREAD, VELOCITY
from mmuav.structures.track_store import UNREPORTED, TrackStore
from mmuav.structures.tracks import DormantTracks, Tracks


@dataclass(frozen=True)
class Reporter:
    """Reports the tracks that the motion model believes to be in view.

    Attributes:
        min_presence: The belief that is needed. Raising it trades false boxes for misses.
        sure_score: A detection this confident is reported whatever that belief.
        max_coast: Seconds for which a track may be reported without a detection.
        filtered_boxes: Report the motion model's box. Otherwise the detection's, where one exists.
    """

    min_presence: float = 0.5
    sure_score: float = 0.85
    max_coast: float = 0.0
    filtered_boxes: bool = False

    def choose(self, store: TrackStore, scores: np.ndarray) -> np.ndarray:
        """Which rows to output, (M,) bool, given their detections' scores (0 for none)."""
        believed = expit(store.motion.numpy(force=True)[:, PRESENCE]) > self.min_presence
        may_coast = (store.hidden_for <= self.max_coast + 1e-6) & (store.ids != UNREPORTED)
        return (believed & ((store.hidden_for == 0) | may_coast)) | (scores >= self.sure_score)

    def describe(self, store: TrackStore, detections: np.ndarray, drift: np.ndarray) -> Tracks:
        """The shown rows by id, from (M, 5) matched detections and the camera's (2,) velocity."""
        rows = store.shown.nonzero()[0]
        rows = rows[store.ids[rows].argsort()]
        motion, detections = store.motion.numpy(force=True)[rows], detections[rows]
        seen = store.hidden_for[rows] == 0
        boxes = motion[:, BOX]
        if not self.filtered_boxes:
            boxes = np.where(seen[:, None], detections[:, BOX], boxes)
        scores = np.where(seen, detections[:, 4], expit(motion[:, PRESENCE]) / 2)
        velocities = (motion[:, VELOCITY] + drift).astype(np.float32)
        return Tracks(store.ids[rows], _corners(boxes), scores, velocities, seen)


def describe_dormant(store: TrackStore) -> DormantTracks:
    """The tracks that have an id, and were neither detected nor reported in the last frame."""
    rows = (store.ids != UNREPORTED) & ~store.shown & (store.hidden_for > 0)
    motion = store.motion.numpy(force=True)[rows]
    boxes = _corners(motion[:, BOX])
    return DormantTracks(store.ids[rows], boxes, motion[:, SPREAD], store.hidden_for[rows])


def _corners(boxes: np.ndarray) -> np.ndarray:
    centres, halves = boxes[:, :2], boxes[:, 2:] / 2
    return np.concatenate([centres - halves, centres + halves], 1)
