"""What every source of frames offers."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from mmuav.errors import InputError
from mmuav.io.repeats import RepeatFinder
from mmuav.limits import MAX_FRAME_SIDE


@dataclass(frozen=True)
class Frame:
    """A picture and its place in its source.

    Attributes:
        number: From 1. The numbers of dropped and damaged frames are skipped.
        time: Seconds since the first frame, by the source's own timestamps.
        elapsed: Seconds since the last frame that was handed out; above 0.
        image: Grey (H, W) or BGR (H, W, 3), at its own bit depth. None where only boxes are read.
        repeated: The camera sent its last picture again, so this is no new observation.
    """

    number: int
    time: float
    elapsed: float
    image: np.ndarray | None
    repeated: bool = False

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

    A source of video also has `grey`, as in `PixelConverter`.
    """

    frame_rate: float

    @property
    def length(self) -> int | None: ...

    @property
    def size(self) -> tuple[int, int] | None: ...

    def frames(self) -> Generator[Frame, None, None]:
        """The frames in order. Bad ones are skipped with a warning; an early end is an error."""


@dataclass
class BlankFrames:
    """A `FrameSource` without pixels, for tracking boxes from a file.

    Attributes:
        times: Each frame's, in seconds. By default they are evenly spaced.
    """

    frame_rate: float
    length: int | None
    size: tuple[int, int] | None
    times: Sequence[float] | None = None

    def frames(self) -> Generator[Frame, None, None]:
        make = FrameMaker(self.frame_rate)
        for number in range(1, (self.length or 0) + 1):
            yield make(number, None if self.times is None else self.times[number - 1], None)


class FrameMaker:
    """Makes one pass's frames, each with the time since the last and whether it repeats it."""

    def __init__(self, frame_rate: float) -> None:
        self._rate = frame_rate
        self._time: float | None = None
        self._is_repeat = RepeatFinder()

    def __call__(self, number: int, time: float | None, image: np.ndarray | None) -> Frame:
        """Without a `time`, frames are evenly spaced."""
        time = (number - 1) / self._rate if time is None else time
        elapsed = elapsed_between(self._time, time, self._rate)
        self._time = time
        return Frame(
            number, time, elapsed, image, image is not None and self._is_repeat(image, elapsed)
        )


def elapsed_between(last: float | None, time: float, frame_rate: float) -> float:
    """Seconds; exactly the usual step for a first frame, and where only rounding differs."""
    step = 1 / frame_rate
    return step if last is None or abs(time - last - step) < 1e-9 else time - last


def check_frame_size(width: int, height: int, where: object) -> None:
    if not (0 < width <= MAX_FRAME_SIDE and 0 < height <= MAX_FRAME_SIDE):
        raise InputError(
            f"{where}: {width}x{height} pixels; each side must be from 1 to {MAX_FRAME_SIDE}"
        )
