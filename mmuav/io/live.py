"""Cameras and network streams, which do not wait for their reader."""

import logging
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import replace

import av
import cv2
import numpy as np

from mmuav.errors import InputError
from mmuav.io.frames import Frame, check_frame_size
from mmuav.io.video import PixelConverter, frame_rate_of, open_video, without_password
from mmuav.limits import MAX_FRAME_RATE
from mmuav.structures.frames import DEFAULT_FRAME_RATE

BACKLOG = 3
"""Frames kept for the reader: enough to ride out network jitter, too few to fall behind."""
RETRY_PAUSE = 0.5  # seconds
CLOCK_TOLERANCE = 2.0
"""Seconds by which a step of the sender's clock may exceed ours before it counts as a jump."""

Pictures = Generator[tuple[float | None, np.ndarray], None, None]
"""One connection's images, each with the sender's time in seconds where it gives one."""

logger = logging.getLogger(__name__)


class LiveSource(ABC):
    """A `FrameSource` that drops what its reader is too slow for, and reconnects when it breaks.

    Attributes:
        name: What messages call it.
        patience: Seconds to go on reconnecting before giving up.
    """

    name: str
    patience: float
    frame_rate: float
    size: tuple[int, int]
    length: int | None = None

    @abstractmethod
    def connect(self) -> Pictures:
        """Read until the connection ends. Raises `InputError` if it cannot be made."""

    def frames(self) -> Generator[Frame, None, None]:
        inbox = _Inbox()
        receiver = threading.Thread(target=self._receive, args=(inbox,), daemon=True)
        receiver.start()
        try:
            frame = inbox.take()
            while True:
                yield frame
                following = inbox.take()
                frame = replace(following, elapsed=following.time - frame.time)
        finally:
            inbox.closed.set()
            receiver.join(RETRY_PAUSE)

    def _receive(self, inbox: "_Inbox") -> None:
        clock, number = _Clock(), 0
        deadline = time.monotonic() + self.patience
        try:
            while not inbox.closed.is_set():
                before = number
                with suppress(InputError), closing(self.connect()) as pictures:
                    for stamp, image in pictures:
                        number += 1
                        inbox.put(Frame(number, clock.tick(stamp), 1 / self.frame_rate, image))
                        if inbox.closed.is_set():
                            return
                clock.forget_sender()
                if number > before and self.patience:
                    deadline = time.monotonic() + self.patience
                    logger.warning("%s: lost after frame %d; reconnecting", self.name, number)
                if time.monotonic() >= deadline:
                    raise InputError(
                        f"{self.name}: lost after frame {number}, "
                        f"and not back within {self.patience:g} seconds"
                    )
                inbox.closed.wait(RETRY_PAUSE)
        except Exception as error:
            inbox.fail(error)


class NetworkStream(LiveSource):
    """RTSP or HTTP."""

    def __init__(self, url: str, patience: float) -> None:
        self.url, self.name, self.patience = url, without_password(url), patience
        with open_video(url) as container:
            stream = container.streams.video[0]
            self.frame_rate = frame_rate_of(stream)
            self.size = (stream.width, stream.height)
            # An endless MP4 over HTTP has the duration of its first fragment, but no size.
            is_finite = container.format.name == "rtsp" or container.size > 0
            self.is_recording = is_finite and container.duration is not None

    def connect(self) -> Pictures:
        to_pixels = PixelConverter(self.size)
        with open_video(self.url) as container, suppress(av.FFmpegError):
            # Motion JPEG has no timestamps, and FFmpeg makes them up.
            timed = "jpeg" not in container.format.name
            stream = container.streams.video[0]
            for packet in container.demux(stream):
                with suppress(av.InvalidDataError):  # the next key frame mends the picture
                    for frame in stream.decode(packet):
                        yield frame.time if timed else None, to_pixels(frame)


class Camera(LiveSource):
    """A camera of this computer, by OpenCV's index."""

    def __init__(self, index: int, patience: float) -> None:
        self.index, self.name, self.patience = index, f"camera {index}", patience
        self.frame_rate = DEFAULT_FRAME_RATE
        with closing(self.connect()) as pictures:
            first = next(pictures, None)
        if first is None:
            raise InputError(f"{self.name}: not found, in use, or sending no frames")
        self.size = (first[1].shape[1], first[1].shape[0])
        check_frame_size(*self.size, self.name)

    def connect(self) -> Pictures:
        capture = cv2.VideoCapture(self.index)
        try:
            if 0 < (rate := capture.get(cv2.CAP_PROP_FPS)) <= MAX_FRAME_RATE:
                self.frame_rate = rate
            while (image := capture.read()[1]) is not None:
                yield None, image
        finally:
            capture.release()


class _Clock:
    """Seconds since the first frame: by the sender's clock, which has no jitter, or by ours."""

    def __init__(self) -> None:
        self._time = 0.0
        self._arrival: float | None = None
        self._stamp: float | None = None

    def tick(self, stamp: float | None) -> float:
        now = time.monotonic()
        if self._arrival is not None:
            step = now - self._arrival
            sent = 0.0 if stamp is None or self._stamp is None else stamp - self._stamp
            if 0 < sent < step + CLOCK_TOLERANCE:
                step = sent
            self._time += max(step, 1 / MAX_FRAME_RATE)
        self._arrival, self._stamp = now, stamp
        return self._time

    def forget_sender(self) -> None:
        self._stamp = None


class _Inbox:
    """Hands the newest frames, and after them any error, from one thread to another."""

    def __init__(self) -> None:
        self.closed = threading.Event()
        self._changed = threading.Condition()
        self._frames: deque[Frame] = deque(maxlen=BACKLOG)
        self._error: Exception | None = None

    def put(self, frame: Frame) -> None:
        with self._changed:
            self._frames.append(frame)
            self._changed.notify()

    def fail(self, error: Exception) -> None:
        with self._changed:
            self._error = error
            self._changed.notify()

    def take(self) -> Frame:
        with self._changed:
            while not self._frames:
                if self._error is not None:
                    raise self._error
                self._changed.wait()
            return self._frames.popleft()
