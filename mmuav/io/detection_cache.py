"""A detector's output for one sequence, kept so that trackers can run without the detector.

`NAME.npz` holds the version, the range of frames, the boxes and the camera's shifts. The features
are far larger, so they lie in `NAME.features.npy`, which is mapped and not loaded.
"""

from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from mmuav.errors import InputError
from mmuav.io.mot_files import TARGET_CLASS, MotTable

VERSION = 1


@dataclass(frozen=True)
class SequenceDetections:
    """N detections in L frames.

    Attributes:
        table: Their frames, boxes and scores.
        frames: The numbers of the frames that were searched.
        features: (N, F) float32, if the detector has any.
        camera_shifts: The background's movement since the frame before, x and y in pixels, (L, 2).
            NaN where it is unknown.
    """

    table: MotTable
    frames: range
    features: np.ndarray | None = None
    camera_shifts: np.ndarray | None = None

    def camera_shift(self, before: int, number: int) -> tuple[float, float] | None:
        """The background's movement from frame `before` to frame `number`, where it is known."""
        if self.camera_shifts is None:
            return None
        first = self.frames.start
        x, y = self.camera_shifts[max(before + 1 - first, 0) : number + 1 - first].sum(0).tolist()
        return None if np.isnan(x) else (x, y)


def write_cache(path: Path, detections: SequenceDetections) -> None:
    """Write `NAME.npz` last and whole, so that an interrupted run leaves no usable half."""
    table, frames = detections.table, detections.frames
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    _features_path(path).unlink(missing_ok=True)
    if detections.features is not None:
        np.save(_features_path(path), detections.features)
    shifts = detections.camera_shifts
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        np.savez(
            file,
            version=VERSION,
            searched=(frames.start, frames.stop),
            frames=table.frames,
            boxes=table.boxes,
            scores=table.scores,
            camera_shifts=np.full((len(frames), 2), np.nan) if shifts is None else shifts,
            has_features=detections.features is not None,
        )
    partial.replace(path)


def read_cache(path: Path) -> SequenceDetections:
    try:
        with np.load(path) as arrays:
            stored = dict(arrays)
        if stored["version"] == VERSION:
            count = len(stored["frames"])
            ids, classes = np.full(count, -1), np.full(count, TARGET_CLASS)
            return SequenceDetections(
                MotTable(stored["frames"], ids, stored["boxes"], stored["scores"], classes),
                range(*stored["searched"]),
                np.load(_features_path(path), mmap_mode="r") if stored["has_features"] else None,
                stored["camera_shifts"],
            )
    except (BadZipFile, EOFError, KeyError, OSError, ValueError) as error:
        raise InputError(f"{path}: not a whole detection cache; delete it") from error
    raise InputError(f"{path}: cache version {stored['version']}, but this mmuav reads {VERSION}")


def _features_path(path: Path) -> Path:
    return path.with_suffix(".features.npy")
