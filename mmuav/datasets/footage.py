"""Real labelled footage, decoded into memory as grey frames for compositing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from mmdet.registry import TASK_UTILS

from mmuav.errors import InputError
from mmuav.io.folders import FrameFolder, list_images, list_videos, read_image
from mmuav.io.frames import FrameSource
from mmuav.io.mot_files import read_mot_file
from mmuav.io.number_rows import read_number_rows
from mmuav.io.text import read_text
from mmuav.io.video import VideoFile
from mmuav.runtime.frames.intensity import IntensityMapper
from mmuav.simulation.sprites import Sprite, cut_sprite, isolate, track3_box

_NO_BOXES = np.zeros((0, 4))
_SMALLEST_DISTINCT = 10  # pixels; a smaller bird looks just like a drone


@dataclass(frozen=True)
class Scene:
    """Frames of one place.

    Attributes:
        frames: (H, W) uint8 each.
        drones: Each frame's corner boxes, (N, 4).
        unclear: Each frame's corner boxes of things that count neither as drone nor as background.
        frame_rate: None for unrelated stills.
    """

    frames: Sequence[np.ndarray]
    drones: Sequence[np.ndarray]
    unclear: Sequence[np.ndarray]
    frame_rate: float | None


def cut_sprites(scenes: Sequence[Scene], limit: int = 1500) -> list[Sprite]:
    """The clear drones among up to `limit` boxes, taken evenly from the scenes."""
    boxes = [
        (frame, box)
        for scene in scenes
        for frame, drones in zip(scene.frames, scene.drones, strict=True)
        for box in drones
    ]
    sprites = (cut_sprite(*pair) for pair in boxes[:: len(boxes) // limit + 1])
    return [sprite for sprite in sprites if sprite is not None]


@TASK_UTILS.register_module()
def mot_footage(
    videos: str, labels: str, names: Sequence[str] | None = None, max_frames: int | None = None
) -> list[Scene]:
    """Videos or frame folders, each with a MOT label file of the same name.

    Args:
        videos: Their folder.
        labels: The label files' folder.
        names: Which to read; by default all.
        max_frames: Read only so many from the start of each. A 640x512 frame takes 0.33 MB.
    """
    found = {path.name: path for path in sorted(Path(videos).iterdir()) if path.is_dir()}
    found |= {path.stem: path for path in list_videos(Path(videos))}
    scenes = []
    for name in names or found:
        if name not in found:
            raise InputError(f"{videos}: holds no video called {name}")
        path = found[name]
        source = FrameFolder(path) if path.is_dir() else VideoFile(path)
        truth = read_mot_file(Path(labels, f"{name}.txt"), "truth")
        frames = list(islice(_grey_frames(source), max_frames))
        rows = [truth.in_frame(index + 1) for index in range(len(frames))]
        drones = [table.boxes[table.is_target] for table in rows]
        unclear = [table.boxes[~table.is_target] for table in rows]
        scenes.append(Scene(frames, drones, unclear, source.frame_rate))
    return scenes


@TASK_UTILS.register_module()
def yolo_footage(root: str, held_out: bool = False) -> list[Scene]:
    """Stills in `images/`, with YOLO labels in `labels/`; a still without a file has no drone.

    Names that agree but for their last two characters are one scene. Every fifth scene is kept
    out, and `held_out` gives those instead.
    """
    groups = defaultdict(list)
    for path in list_images(Path(root, "images")):
        groups[path.stem[:-2]].append(path)
    scenes = []
    for number, paths in enumerate(groups.values(), 1):
        if (number % 5 == 0) == held_out:
            frames = [_grey(IntensityMapper()(read_image(path), 1.0)) for path in paths]
            drones = [
                _yolo_boxes(Path(root, "labels", f"{path.stem}.txt")) * (frame.shape[::-1] * 2)
                for path, frame in zip(paths, frames, strict=True)
            ]
            scenes.append(Scene(frames, drones, [_NO_BOXES] * len(frames), None))
    return scenes


@TASK_UTILS.register_module()
def halmstad_footage(root: str, max_frames: int = 60, step: int = 3) -> list[Scene]:
    """The start of each Halmstad clip, every `step` frames.

    Its loose drone boxes are redrawn in Track 3's convention. Birds and aircraft are background.
    """
    scenes = []
    for path in list_videos(Path(root, "videos")):
        source = VideoFile(path)
        labels = _halmstad_labels(Path(root, "labels", f"{path.stem}.csv"))
        frames, drones, unclear = [], [], []
        for number, frame in islice(enumerate(_grey_frames(source), 1), 0, max_frames, step):
            if number not in labels:
                break
            sure, unsure = [], []
            for is_drone, box in labels[number]:
                outline = isolated[1] if (isolated := isolate(frame, box)) else None
                if outline is not None and is_drone:
                    sure.append(track3_box(outline))
                elif outline is None or (outline[2:] - outline[:2]).max() < _SMALLEST_DISTINCT:
                    unsure.append(box)
            frames.append(frame)
            drones.append(np.reshape(sure, (-1, 4)))
            unclear.append(np.reshape(unsure, (-1, 4)))
        if frames:
            scenes.append(Scene(frames, drones, unclear, source.frame_rate / step))
    return scenes


def _grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image


def _grey_frames(source: FrameSource) -> Iterator[np.ndarray]:
    to_8_bits = IntensityMapper()
    for frame in source.frames():
        assert frame.image is not None
        yield _grey(to_8_bits(frame.image, frame.elapsed))


def _yolo_boxes(path: Path) -> np.ndarray:
    """Corner boxes as fractions of the image, from rows of class, centre and size."""
    if not path.exists():
        return _NO_BOXES
    rows = read_number_rows(path, min_columns=5)
    centres, sizes = rows.values[:, 1:3], rows.values[:, 3:5]
    faulty = ~(np.abs(rows.values[:, 1:5] - 0.5) <= 0.51).all(1)
    if faulty.any():
        raise InputError(f"{path}:{rows.lines[faulty.argmax()]}: YOLO boxes run from 0 to 1")
    return np.hstack([centres - sizes / 2, centres + sizes / 2])


def _halmstad_labels(path: Path) -> dict[int, list[tuple[bool, np.ndarray]]]:
    """Each frame's objects: whether it is a drone, and its corner box."""
    labels = defaultdict(list)
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip() or line.lower().startswith("frame"):
            continue
        try:
            frame, kind, *box = line.split(",")
            x, y, width, height = map(float, box)
            corners = np.array([x, y, x + width, y + height])
            labels[int(frame)].append((kind.strip().upper() == "DRONE", corners))
        except ValueError:
            raise InputError(f"{path}:{number}: expected frame,class,x,y,w,h") from None
    return labels
