"""Runs a model's detector over a dataset once."""

from pathlib import Path

import numpy as np
import torch

from mmuav.datasets.base import ClipDataset
from mmuav.datasets.sequence import VideoSequence
from mmuav.io.detection_cache import SequenceDetections, write_cache
from mmuav.io.mot_files import MotTable
from mmuav.models.mot.base import StreamingMOTModel


def cache_detections(model: StreamingMOTModel, dataset: ClipDataset, folder: Path) -> None:
    """Write what the dataset's option `detections=folder` reads, replacing earlier files.

    Only the dataset's own range of frames is searched, with its occluders if it has any.
    """
    for sequence in dataset.sequences:
        write_cache(folder / f"{sequence.name}.npz", detect_sequence(model, sequence))


@torch.no_grad()
def detect_sequence(model: StreamingMOTModel, sequence: VideoSequence) -> SequenceDetections:
    """What the model, in eval mode, would hand its tracker in each frame."""
    model.eval()
    stream = model.new_stream()
    rows, features, shifts = [], [], []
    for number in sequence.frames:
        frame = model.prepare(stream, sequence.image(number), 1 / sequence.frame_rate)
        found = model.detect([frame])[0]
        boxes, scores = (column.float().cpu().numpy() for column in (found.boxes, found.scores))
        rows.append((number, np.full(len(found), -1), boxes, scores))
        shifts.append(frame.info.camera_shift or (np.nan, np.nan))
        if found.features is not None:
            features.append(found.features.float().cpu().numpy())
    if sequence.recording:
        sequence.recording.close()
    return SequenceDetections(
        MotTable.from_frames(rows),
        sequence.frames,
        np.concatenate(features) if features else None,
        np.array(shifts).reshape(-1, 2),
    )
