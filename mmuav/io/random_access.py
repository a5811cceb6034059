"""Any frame of a recording by its number, with the pixels that reading in order gives."""

import os
from bisect import bisect_right
from collections.abc import Generator
from itertools import islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from mmuav.errors import InputError
from mmuav.io.folders import list_images, read_image
from mmuav.io.video import PixelConverter, frame_rate_of, open_video


class ImageFiles:
    """Frames that are a file each."""

    frame_rate = None

    def __init__(self, paths: list[Path]) -> None:
        self.paths = paths
        self.length = len(paths)
        height, width = read_image(paths[0]).shape[:2]
        self.size = (width, height)

    def read(self, number: int) -> np.ndarray:
        """The frame with this number, from 1."""
        path = self.paths[number - 1]
        image = read_image(path)
        if image.shape[1::-1] != self.size:
            raise InputError(f"{path}: not the size of {self.paths[0].name}")
        return image

    def close(self) -> None:
        """Nothing stays open."""


class SeekableVideo:
    """Lists a video's key frames once, without decoding, and decodes from the nearest."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with open_video(self.path) as container:
                stream = container.streams.video[0]
                self.size, self.frame_rate = (stream.width, stream.height), frame_rate_of(stream)
                packets = [
                    (packet.pts, packet.is_keyframe)
                    for packet in container.demux(stream)
                    if packet.size and not packet.is_discard
                ]
        except av.FFmpegError as error:
            raise InputError(f"{path}: the video is cut short or damaged") from error
        if not packets:
            raise InputError(f"{path}: holds no frames")
        self.length = len(packets)
        # Each key frame's number and timestamp. Without timestamps, decoding starts at frame 1.
        self._key_frames: dict[int, int | None] = {}
        if all(pts is not None for pts, _ in packets):
            in_order = enumerate(sorted(packets), 1)
            self._key_frames = {number: pts for number, (pts, key) in in_order if key}
        self._key_frames[1] = None
        self._key_numbers = sorted(self._key_frames)
        self._to_pixels: PixelConverter | None = None
        self._decoder: Generator[av.VideoFrame, None, None] | None = None
        self._next_number = 0
        self._process = 0

    def read(self, number: int) -> np.ndarray:
        """The frame with this number, from 1. Rising numbers carry on where decoding stopped."""
        key = self._key_numbers[bisect_right(self._key_numbers, number) - 1]
        # A forked worker must not share its parent's place in the file.
        can_go_on = self._process == os.getpid() and key <= self._next_number <= number
        if not (can_go_on and self._decoder and self._to_pixels):
            self.close()
            self._decoder, self._next_number = self._decode_from(key), key
            self._to_pixels, self._process = PixelConverter(self.size), os.getpid()
        try:
            while self._next_number <= number:
                frame = next(self._decoder)
                self._next_number += 1
        except (av.FFmpegError, StopIteration) as error:
            self.close()
            raise InputError(f"{self.path}: frame {number} cannot be decoded") from error
        return self._to_pixels(frame)

    def close(self) -> None:
        """Release the file until the next `read`."""
        if self._decoder:
            self._decoder.close()
        self._decoder = self._to_pixels = None

    def __getstate__(self) -> dict:
        return self.__dict__ | dict(_decoder=None, _to_pixels=None)

    def _decode_from(self, key: int) -> Generator[av.VideoFrame, None, None]:
        # MPEG-TS and others can land past the key frame asked for: then aim at the one before.
        wanted = self._key_frames[key]
        for earlier in reversed(self._key_numbers[1 : self._key_numbers.index(key) + 1][-2:]):
            with self._open() as container:
                stream = container.streams.video[0]
                container.seek(self._key_frames[earlier] or 0, stream=stream)
                frames = container.decode(stream)
                first = next((f for f in frames if f.pts is None or f.pts >= (wanted or 0)), None)
                if first is not None and first.pts == wanted and first.key_frame:
                    yield first
                    yield from frames
                    return
        with self._open() as container:
            yield from islice(container.decode(video=0), key - 1, None)

    def _open(self) -> InputContainer:
        container = open_video(self.path)
        # A forked worker that closed a decoder with threads would wait for them for ever.
        container.streams.video[0].thread_count = 1
        return container


Recording = ImageFiles | SeekableVideo


def open_recording(path: Path) -> Recording:
    """A video, or a folder that holds images."""
    return ImageFiles(list_images(path)) if path.is_dir() else SeekableVideo(path)
