"""Runs a model's detector over a dataset once."""

from pathlib import Path

import numpy as np

from mmuav.datasets.base import ClipDataset
from mmuav.datasets.sequence import VideoSequence
from mmuav.io.detection_cache import SequenceDetections, write_cache
from mmuav.io.mot_files import MotTable
from mmuav.models.mot.base import StreamingMOTModel
from mmuav.runtime.loop import detect_frames


def cache_detections(model: StreamingMOTModel, dataset: ClipDataset, folder: Path) -> None:
    """Write what the dataset's option `detections=folder` reads, replacing earlier files.

    Only the dataset's own range of frames is searched, with its occluders if it has any.
    """
    for sequence in dataset.sequences:
        write_cache(folder / f"{sequence.name}.npz", detect_sequence(model, sequence))


def detect_sequence(model: StreamingMOTModel, sequence: VideoSequence) -> SequenceDetections:
    """What the model, in eval mode, would hand its tracker in each frame."""
    model.eval()
    frames = (sequence.frame(number) for number in sequence.frames)
    rows, features, shifts = [], [], []
    for frame, found, info in detect_frames(model, frames):
        assert found is not None
        rows.append((frame.number, np.full(len(found), -1), found.boxes, found.scores))
        shifts.append(info.camera_shift or (np.nan, np.nan))
        if found.features is not None:
            features.append(found.features)
    if sequence.recording:
        sequence.recording.close()
    return SequenceDetections(
        MotTable.from_frames(rows),
        sequence.frames,
        np.concatenate(features) if features else None,
        np.array(shifts).reshape(-1, 2),
    )
