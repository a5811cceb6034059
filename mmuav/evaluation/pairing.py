"""Sets truth and result side by side, frame by frame, under MOTChallenge's rules."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from mmuav.io.mot_files import MotTable
from mmuav.structures.boxes import box_iou

MATCH_IOU = 0.5
# A person on a vehicle, a static person, a distractor and a reflection; MOT20 adds one vehicle.
_DISTRACTORS = (2, 7, 8, 12)
_MOT20_DISTRACTORS = (*_DISTRACTORS, 6)


@dataclass(frozen=True)
class FramePair:
    """The K true and N reported boxes of a frame that count, and their (K, N) IoU."""

    frame: int
    truth: MotTable
    result: MotTable
    iou: np.ndarray


def pair_frames(truth: MotTable, result: MotTable, sequence: str = "") -> list[FramePair]:
    """Every frame that has a box. A reported box on a distractor counts neither way."""
    distractors = _MOT20_DISTRACTORS if sequence.startswith("MOT20") else _DISTRACTORS
    pairs = []
    for frame in np.union1d(truth.frames, result.frames).tolist():
        true, found = truth.in_frame(frame), result.in_frame(frame)
        iou = box_iou(true.boxes, found.boxes)
        targets = true.is_target
        if not targets.all():
            rows, columns = match_boxes(iou)
            counted = np.ones(len(found), bool)
            counted[columns[np.isin(true.classes[rows], distractors)]] = False
            true, found, iou = true[targets], found[counted], iou[targets][:, counted]
        pairs.append(FramePair(frame, true, found, iou))
    return pairs


def match_boxes(iou: np.ndarray, bonus: np.ndarray | int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns of the best one-to-one pairs among those that reach `MATCH_IOU`."""
    worth = np.where(iou < MATCH_IOU - np.finfo(float).eps, 0, iou + bonus)
    rows, columns = linear_sum_assignment(-worth)
    matched = worth[rows, columns] > 0
    return rows[matched], columns[matched]
