"""What every source of frames offers."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from mmuav.errors import InputError
from mmuav.limits import MAX_FRAME_SIDE


@dataclass(frozen=True)
class Frame:
    """A picture and its place in its source.

    Attributes:
        number: From 1. A live source skips the numbers of the frames that it drops.
        time: Seconds since the first frame.
        elapsed: Seconds since the last frame that was handed out; above 0.
        image: Grey (H, W) or BGR (H, W, 3), at its own bit depth. None where only boxes are read.
    """

    number: int
    time: float
    elapsed: float
    image: np.ndarray | None

    @property
    def pixels(self) -> np.ndarray:
        """The image, for callers that know there is one."""
        assert self.image is not None
        return self.image

    @classmethod
    def at_rate(cls, number: int, frame_rate: float, image: np.ndarray | None = None) -> "Frame":
        """A frame of a recording, whose frames are evenly spaced."""
        return cls(number, (number - 1) / frame_rate, 1 / frame_rate, image)


class FrameSource(Protocol):
    """A recording or a live stream. Making one checks it; `frames` reads it.

    Attributes:
        frame_rate: Frames a second.
        length: How many frames to expect, where known.
        size: Width and height in pixels, where known.
    """

    frame_rate: float
    length: int | None

    @property
    def size(self) -> tuple[int, int] | None: ...

    def frames(self) -> Generator[Frame, None, None]:
        """The frames in order. Damage raises `InputError` after the frames that precede it."""


@dataclass
class BlankFrames:
    """A `FrameSource` without pixels, for tracking boxes from a file."""

    frame_rate: float
    length: int | None
    size: tuple[int, int] | None

    def frames(self) -> Generator[Frame, None, None]:
        for number in range(1, (self.length or 0) + 1):
            yield Frame.at_rate(number, self.frame_rate)


def check_frame_size(width: int, height: int, where: object) -> None:
    if not (0 < width <= MAX_FRAME_SIDE and 0 < height <= MAX_FRAME_SIDE):
        raise InputError(
            f"{where}: {width}x{height} pixels; each side must be from 1 to {MAX_FRAME_SIDE}"
        )
