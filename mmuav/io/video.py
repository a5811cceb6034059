"""Decodes video files. Datasets and `mmuav track` both read through here, so their pixels agree."""

from collections.abc import Generator
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from mmuav.errors import InputError
from mmuav.io.frames import Frame, check_frame_size
from mmuav.structures.frames import DEFAULT_FRAME_RATE

# Intact files can fall this many seconds short of the duration that they state.
DURATION_TOLERANCE = 0.25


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


def video_stream(container: InputContainer, where: object) -> av.VideoStream:
    """The first video stream, of a size within the limits."""
    # FFmpeg would render a text file as a video of a terminal.
    if not container.streams.video or container.format.name == "tty":
        raise InputError(f"{where}: holds no video")
    stream = container.streams.video[0]
    if stream.codec_context is None or not stream.width:
        raise InputError(f"{where}: not a video that can be decoded")
    check_frame_size(stream.width, stream.height, where)
    return stream


class VideoFile:
    """A `FrameSource` of a video file. `frame_rate` overrides the file's own."""

    def __init__(self, path: Path, frame_rate: float | None = None) -> None:
        self.path = path
        with self._open() as container:
            stream = video_stream(container, path)
            own_rate = float(stream.average_rate or stream.guessed_rate or DEFAULT_FRAME_RATE)
            self.frame_rate = frame_rate or own_rate
            self.size = (stream.width, stream.height)
            self._duration = _stated_duration(container, stream)
            self.length = stream.frames or round(self._duration * own_rate) or None

    def _open(self) -> InputContainer:
        try:
            # Without "file:", FFmpeg reads a name such as "12:30.mp4" as a protocol.
            return av.open(f"file:{self.path}", metadata_errors="replace")
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}") from error
        except av.FFmpegError as error:
            raise InputError(f"{self.path}: not a video that can be decoded") from error

    def frames(self) -> Generator[Frame, None, None]:
        to_pixels = PixelConverter(self.size)
        number = 0
        with self._open() as container:
            try:
                for number, frame in enumerate(self._decode(container), 1):
                    yield Frame.at_rate(number, self.frame_rate, to_pixels(frame))
            except (av.FFmpegError, EOFError) as error:
                raise InputError(
                    f"{self.path}: the video is cut short or damaged after frame {number}"
                ) from error
        if number == 0:
            raise InputError(f"{self.path}: holds no frames")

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
