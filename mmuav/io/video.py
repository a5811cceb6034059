"""Decodes video. Datasets and `mmuav track` both read through here, so their pixels agree."""

import re
from collections.abc import Generator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from mmuav.errors import InputError
from mmuav.io.frames import Frame, check_frame_size
from mmuav.limits import MAX_FRAME_RATE
from mmuav.structures.frames import DEFAULT_FRAME_RATE

# Intact files can fall this many seconds short of the duration that they state.
DURATION_TOLERANCE = 0.25
TIMEOUT = 10.0  # seconds without data from the network
# TCP passes firewalls and loses no packets. By default FFmpeg studies a stream for five seconds.
NETWORK_OPTIONS = {"rtsp_transport": "tcp", "analyzeduration": "1000000"}
# Cameras write titles in any encoding. PyAV 19 accepts them unasked, and has dropped the argument.
ANY_METADATA: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.partition(".")[0]) < 19 else {}
)


class PixelConverter:
    """Turns one stream's decoded frames into BGR (H, W, 3) uint8, or deep grey into (H, W) uint16.

    Frames come out at `size`, even if the stream changes its own.
    """

    def __init__(self, size: tuple[int, int]) -> None:
        self._size = size
        self._reformatter = VideoReformatter()  # setting one up costs more than a conversion

    def __call__(self, frame: av.VideoFrame) -> np.ndarray:
        components = frame.format.components
        pixel_format = "gray16le" if len(components) == 1 and components[0].bits > 8 else "bgr24"
        return self._reformatter.reformat(frame, *self._size, pixel_format, threads=1).to_ndarray()


def open_video(location: Path | str) -> InputContainer:
    """Open a file or a URL whose first video stream has a size within the limits."""
    where = without_password(location)
    try:
        if isinstance(location, Path):
            # Without "file:", FFmpeg reads a name such as "12:30.mp4" as a protocol.
            container = av.open(f"file:{location}", **ANY_METADATA)
        else:
            container = av.open(location, options=NETWORK_OPTIONS, timeout=TIMEOUT, **ANY_METADATA)
    except av.ExitError:
        raise InputError(f"{where}: no answer in {TIMEOUT:g} seconds") from None
    except (av.InvalidDataError, av.EOFError):
        raise InputError(f"{where}: not a video that can be decoded") from None
    except av.FFmpegError as error:
        raise InputError(f"{where}: {error.strerror}") from None
    with ExitStack() as on_error:
        on_error.enter_context(container)
        # FFmpeg would render a text file as a video of a terminal.
        if not container.streams.video or container.format.name == "tty":
            raise InputError(f"{where}: holds no video")
        stream = container.streams.video[0]
        if stream.codec_context is None or not stream.width:
            raise InputError(f"{where}: not a video that can be decoded")
        check_frame_size(stream.width, stream.height, where)
        on_error.pop_all()
    return container


def without_password(location: Path | str) -> str:
    """A location as messages show it: a URL loses its user, password and query."""
    if isinstance(location, Path):
        return str(location)
    return re.sub(r"(?<=://).*@", "", location).partition("?")[0]


def frame_rate_of(stream: av.VideoStream) -> float:
    rate = stream.average_rate or stream.guessed_rate
    return float(rate) if rate and rate <= MAX_FRAME_RATE else DEFAULT_FRAME_RATE


class VideoFile:
    """A `FrameSource` of a recording, on disk or at a URL. `frame_rate` overrides its own."""

    def __init__(self, path: Path | str, frame_rate: float | None = None) -> None:
        self.path = path if "://" in str(path) else Path(path)
        with open_video(self.path) as container:
            stream = container.streams.video[0]
            self.frame_rate = frame_rate or frame_rate_of(stream)
            self.size = (stream.width, stream.height)
            self._duration = _stated_duration(container, stream)
            self.length = stream.frames or round(self._duration * frame_rate_of(stream)) or None

    def frames(self) -> Generator[Frame, None, None]:
        to_pixels = PixelConverter(self.size)
        number = 0
        where = without_password(self.path)
        with open_video(self.path) as container:
            try:
                for number, frame in enumerate(self._decode(container), 1):
                    yield Frame.at_rate(number, self.frame_rate, to_pixels(frame))
            except (av.FFmpegError, EOFError) as error:
                raise InputError(
                    f"{where}: the video is cut short or damaged after frame {number}"
                ) from error
        if number == 0:
            raise InputError(f"{where}: holds no frames")

    def _decode(self, container: InputContainer) -> Generator[av.VideoFrame, None, None]:
        """Decode to the end, and raise EOFError if the file promised more."""
        stream = container.streams.video[0]
        end, last_is_partial = None, False
        for packet in container.demux(stream):
            if packet.size:
                last_is_partial = packet.is_corrupt
            if packet.pts is not None and packet.duration:
                end = max(end or 0, packet.pts + packet.duration)
            yield from stream.decode(packet)
        ends_early = (
            end is not None
            and stream.time_base is not None
            and end * stream.time_base < self._duration - DURATION_TOLERANCE
        )
        if last_is_partial or ends_early:
            raise EOFError


def _stated_duration(container: InputContainer, stream: av.VideoStream) -> float:
    """Seconds; 0 where the file does not say."""
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if container.duration and len(container.streams) == 1:  # sound may outlast the picture
        return container.duration / av.time_base
    return 0.0
