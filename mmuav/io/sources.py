"""Tells what kind of source a user has named."""

import re
from pathlib import Path

from natsort import natsorted

from mmuav.errors import InputError
from mmuav.io.folders import FrameFolder, list_images, list_videos
from mmuav.io.frames import BlankFrames, FrameSource
from mmuav.io.live import Camera, NetworkStream
from mmuav.io.seqinfo import read_seqinfo
from mmuav.io.video import VideoFile, without_password
from mmuav.structures.frames import DEFAULT_FRAME_RATE

SCHEMES = ("rtsp", "rtsps", "http", "https")


def open_source(location: str, frame_rate: float | None = None, patience: float = 0) -> FrameSource:
    """Check and describe one source.

    Args:
        location: A video, a frame folder, a MOTChallenge sequence, a camera's index or a URL.
        frame_rate: Overrides a recording's own.
        patience: Seconds for which a broken live source is tried again.
    """
    scheme, is_url, rest = location.partition("://")
    if is_url:
        if scheme.lower() not in SCHEMES:
            where = without_password(location)
            raise InputError(f"{where}: a URL must begin with one of {', '.join(SCHEMES)}")
        stream = NetworkStream(f"{scheme.lower()}://{rest}", patience)
        return VideoFile(stream.url, frame_rate) if stream.is_recording else stream
    path = Path(location)
    if re.fullmatch("[0-9]{1,2}", location) and not path.exists():
        return Camera(int(location), patience)
    if (path / "seqinfo.ini").is_file():
        return _open_sequence(path, frame_rate)
    if path.is_dir():
        return FrameFolder(_image_folder(path), frame_rate)
    return VideoFile(path, frame_rate)


def sources_in(folder: Path) -> dict[str, Path]:
    """The videos, or else the sequences, in a folder of many, by name. Empty for one source."""
    if not folder.is_dir() or (folder / "seqinfo.ini").is_file():
        return {}
    videos = list_videos(folder)
    if len(list_images(_image_folder(folder))) > len(videos):  # more than thumbnails
        return {}
    by_name: dict[str, Path] = {}
    for video in videos:
        if by_name.setdefault(video.stem, video) != video:
            raise InputError(f"{video}: its outputs would replace those of {by_name[video.stem]}")
    return by_name or {
        path.name: path for path in natsorted(folder.iterdir()) if _is_sequence(path)
    }


def _image_folder(folder: Path) -> Path:
    return folder / "img1" if (folder / "img1").is_dir() else folder


def _is_sequence(path: Path) -> bool:
    if not path.is_dir() or path.name.startswith("."):
        return False
    return (path / "seqinfo.ini").is_file() or bool(list_images(_image_folder(path)))


def _open_sequence(folder: Path, frame_rate: float | None) -> FrameSource:
    info = read_seqinfo(folder / "seqinfo.ini")
    frame_rate = frame_rate or info.frame_rate
    if (folder / info.image_folder).is_dir() and list_images(folder / info.image_folder):
        return FrameFolder(folder / info.image_folder, frame_rate)
    if len(videos := list_videos(folder)) == 1:
        return VideoFile(videos[0], frame_rate)
    if not videos and list_images(folder):
        return FrameFolder(folder, frame_rate)
    return BlankFrames(frame_rate or DEFAULT_FRAME_RATE, info.length, info.size)
