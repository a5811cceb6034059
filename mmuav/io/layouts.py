"""Finds the files of each sequence in a data set's folders."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from natsort import natsorted

from mmuav.errors import InputError
from mmuav.io.folders import list_images, list_videos
from mmuav.io.seqinfo import SeqInfo, read_seqinfo
from mmuav.structures.frames import DEFAULT_FRAME_RATE


@dataclass(frozen=True)
class SequenceFiles:
    """Where a sequence lies. Each path is None if there is no such file.

    Attributes:
        name: The name of its video, folder or label file, without a suffix.
        frames: A video, or a folder of images.
        truth: Its label file.
        detections: Its `det/det.txt`.
        info: What its `seqinfo.ini` says.
    """

    name: str
    frames: Path | None = None
    truth: Path | None = None
    detections: Path | None = None
    info: SeqInfo = field(default_factory=SeqInfo)

    def frame_rate(self, recorded: float | None) -> float:
        """`seqinfo.ini` overrules the rate that a video records."""
        return self.info.frame_rate or recorded or DEFAULT_FRAME_RATE


def find_videos(folder: Path) -> dict[str, Path]:
    """The videos and the folders of frames in `folder`, by name."""
    frame_folders = [(path.name, path) for path in _entries(folder) if _holds_images(path)]
    return _by_name([(path.stem, path) for path in list_videos(folder)] + frame_folders)


def find_label_files(folder: Path) -> dict[str, Path]:
    """`NAME.txt`, `NAME/gt/gt.txt` and CVAT's `NAME.zip` in `folder`, by name."""
    found = []
    for path in _entries(folder):
        if truth := find_file(path, "gt/gt.txt"):
            found.append((path.name, truth))
        elif path.suffix.lower() in (".txt", ".zip") and path.stem.lower() != "labels":
            found.append((path.stem, path))  # CVAT's labels.txt holds the names of classes
    return _by_name(found)


def find_result_files(folder: Path) -> dict[str, Path]:
    """`NAME.txt` in `folder`, by name."""
    return _by_name([(p.stem, p) for p in _entries(folder) if p.suffix.lower() == ".txt"])


def video_folder_sequences(videos: Path, labels: Path | None) -> list[SequenceFiles]:
    """Track 3's layout: a folder of videos beside a folder of labels with the same names."""
    truth = find_label_files(labels) if labels else {}
    frames = find_videos(videos) if videos.exists() or not truth else {}
    return [
        SequenceFiles(name, frames.get(name), truth.get(name)) for name in natsorted(frames | truth)
    ]


def mot_sequences(folder: Path) -> list[SequenceFiles]:
    """MOTChallenge's layout: a folder a sequence."""
    sequences = (mot_sequence(path) for path in _entries(folder) if path.is_dir())
    return [files for files in sequences if files.frames or files.truth or files.detections]


def mot_sequence(folder: Path) -> SequenceFiles:
    """A folder with any of `seqinfo.ini`, `img1/` or a video, `gt/gt.txt` and `det/det.txt`."""
    seqinfo, truth, detections = (
        find_file(folder, name) for name in ("seqinfo.ini", "gt/gt.txt", "det/det.txt")
    )
    info = read_seqinfo(seqinfo) if seqinfo else SeqInfo()
    images = folder / info.image_folder
    frames = [images] if _holds_images(images) else list_videos(folder)
    if not frames and _holds_images(folder):
        frames = [folder]
    # An annotated copy may lie beside the recording.
    frames = [path for path in frames if path.stem in ("video", folder.name)] or frames
    if len(frames) > 1:
        raise InputError(f"{folder}: holds {len(frames)} videos, but a sequence has one")
    return SequenceFiles(folder.name, next(iter(frames), None), truth, detections, info)


def find_file(folder: Path, name: str) -> Path | None:
    """The file at a relative path, in any letter case."""
    pattern = re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", name)
    return next((path for path in sorted(folder.glob(pattern)) if path.is_file()), None)


def _holds_images(path: Path) -> bool:
    return path.is_dir() and bool(list_images(path))


def _entries(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    return natsorted((p for p in folder.iterdir() if not p.name.startswith(".")), key=str)


def _by_name(found: list[tuple[str, Path]]) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for name, path in found:
        if paths.setdefault(name, path) != path:
            raise InputError(f"{path}: {paths[name]} has the same name; keep one of them")
    return paths
