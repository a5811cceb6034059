"""Tells what kind of source a user has named."""

import re
from collections.abc import Iterator
from pathlib import Path

from mmuav.errors import InputError
from mmuav.io.folders import FrameFolder, list_images, list_videos
from mmuav.io.frames import BlankFrames, FrameSource
from mmuav.io.layouts import find_file, find_videos, mot_sequence, mot_sequences
from mmuav.io.live import Camera, NetworkStream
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
    return _open_folder(path, frame_rate) if path.is_dir() else VideoFile(path, frame_rate)


def open_recorded_frames(location: str) -> FrameSource:
    """A recording with pixels; of a folder of many, the first."""
    source = open_source(str(next(iter(sources_in(Path(location)).values()), location)))
    if not isinstance(source, VideoFile | FrameFolder):
        raise InputError(f"{without_password(location)}: int8 needs a recording to calibrate on")
    return source


def sources_in(folder: Path) -> dict[str, Path]:
    """The videos, frame folders or sequences in a folder of many, by name. Empty for one source."""
    if not folder.is_dir() or _is_sequence(folder) or _holds_frames(folder):
        return {}
    return find_videos(folder) or {
        files.name: folder / files.name for files in mot_sequences(folder)
    }


def source_files(location: Path | str | None) -> Iterator[Path]:
    """The files that are read for a SOURCE, or a folder of many: `check_writable`'s inputs."""
    if location is None or "://" in str(location):
        return
    path = Path(location)
    if not path.is_dir():
        yield path
    elif many := sources_in(path):
        for source in many.values():
            yield from source_files(source)
    elif not _is_sequence(path) and _holds_frames(path):
        yield from list_images(path)
    else:
        yield from filter(None, [find_file(path, "seqinfo.ini")])
        try:
            frames = mot_sequence(path).frames
        except InputError:  # opening it will say why; until then, any of them may be the recording
            yield from list_videos(path)
        else:
            if frames:
                yield from list_images(frames) if frames.is_dir() else [frames]


def _open_folder(folder: Path, frame_rate: float | None) -> FrameSource:
    if not _is_sequence(folder) and _holds_frames(folder):
        return FrameFolder(folder, frame_rate)
    files = mot_sequence(folder)
    frame_rate = frame_rate or files.info.frame_rate
    if files.frames is None:
        return BlankFrames(frame_rate or DEFAULT_FRAME_RATE, files.info.length, files.info.size)
    return (FrameFolder if files.frames.is_dir() else VideoFile)(files.frames, frame_rate)


def _is_sequence(folder: Path) -> bool:
    return bool(find_file(folder, "seqinfo.ini")) or (folder / "img1").exists()


def _holds_frames(folder: Path) -> bool:
    """Frames may lie beside a video made from them, and videos beside their thumbnails."""
    return len(list_images(folder)) > len(list_videos(folder))
