"""Folders of frames, and of videos."""

from collections.abc import Collection, Generator
from pathlib import Path

import cv2
import numpy as np
from natsort import natsorted, ns

from mmuav.errors import InputError
from mmuav.io.frames import Frame, check_frame_size
from mmuav.structures.frames import DEFAULT_FRAME_RATE

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
VIDEO_SUFFIXES = {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".ts", ".webm", ".wmv"}


def list_images(folder: Path) -> list[Path]:
    """A folder's images in natural order: 9.png comes before 10.png."""
    return _list_files(folder, IMAGE_SUFFIXES)


def list_videos(folder: Path) -> list[Path]:
    """A folder's videos in natural order."""
    return _list_files(folder, VIDEO_SUFFIXES)


def _list_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    files = (
        path
        for path in folder.iterdir()
        # macOS leaves a hidden "._name" beside each file that it copies.
        if path.suffix.lower() in suffixes and not path.name.startswith(".")
    )
    return natsorted(files, key=lambda path: path.name, alg=ns.IGNORECASE)


def read_image(path: Path) -> np.ndarray:
    """Grey (H, W) or BGR (H, W, 3), at the file's own bit depth."""
    try:
        image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    except cv2.error:  # an empty file, or more pixels than OpenCV allows
        image = None
    if image is None:
        raise InputError(f"{path}: not an image that can be decoded")
    check_frame_size(image.shape[1], image.shape[0], path)
    return image


class FrameFolder:
    """A `FrameSource` of images of one size."""

    def __init__(self, folder: Path, frame_rate: float | None = None) -> None:
        self.paths = list_images(folder)
        if not self.paths:
            raise InputError(f"{folder}: holds no images")
        self.frame_rate = frame_rate or DEFAULT_FRAME_RATE
        self.length: int | None = len(self.paths)
        height, width = read_image(self.paths[0]).shape[:2]
        self.size = (width, height)

    def frames(self) -> Generator[Frame, None, None]:
        for number, path in enumerate(self.paths, 1):
            image = read_image(path)
            height, width = image.shape[:2]
            if (width, height) != self.size:
                raise InputError(
                    f"{path}: {width}x{height} pixels, but the frames before it are "
                    f"{self.size[0]}x{self.size[1]}"
                )
            yield Frame.at_rate(number, self.frame_rate, image)
