"""Sends each frame's tracks everywhere that the user asked for."""

from collections.abc import Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from mmuav.errors import InputError
from mmuav.io.frames import Frame
from mmuav.io.track_files import TrackFile, json_lines, mot_lines
from mmuav.io.video_writer import VideoWriter
from mmuav.io.writable import check_writable
from mmuav.structures.tracks import Tracks
from mmuav.visualization.painter import TrackPainter
from mmuav.visualization.window import Window


@dataclass
class Outputs:
    """Where one source's tracks go.

    Attributes:
        mot: A MOTChallenge result file.
        jsonl: A JSON Lines file.
        video: An annotated MP4.
        window: Shows the annotated frames.
        frames_written: How many frames the files hold so far.
    """

    mot: Path | None = None
    jsonl: Path | None = None
    video: Path | None = None
    window: Window | None = None
    frames_written: int = 0

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.mot, self.jsonl, self.video) if path]

    @property
    def need_pixels(self) -> bool:
        return bool(self.video or self.window)

    def check(self, inputs: Iterable[Path] = ()) -> None:
        """Refuse, before any work, a file that cannot be written or would replace an input."""
        check_writable(self.paths, inputs)
        if self.video and self.video.suffix.lower() != ".mp4":
            raise InputError(f"{self.video}: the video is an MP4, so its name must end in .mp4")

    def write(self, results: Iterable[tuple[Frame, Tracks]], frame_rate: float) -> None:
        """Write until the results end or the window is closed.

        Files are opened only once the first frame is tracked, so that a run which cannot start
        leaves those of an earlier run as they were.
        """
        results = iter(results)
        first = next(results, None)
        for path in self.paths:
            path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            files = [
                stack.enter_context(closing(TrackFile(path, lines)))
                for path, lines in ((self.mot, mot_lines), (self.jsonl, json_lines))
                if path
            ]
            painter, video = TrackPainter(), None
            for frame, tracks in chain([first] if first else [], results):
                for file in files:
                    file.write(frame, tracks)
                self.frames_written += 1
                if not self.need_pixels:
                    continue
                picture = painter.paint(frame, tracks)
                if self.video:
                    size = (picture.shape[1], picture.shape[0])
                    video = video or stack.enter_context(VideoWriter(self.video, size, frame_rate))
                    video.write(picture, frame.time)
                if self.window and not self.window.show(picture, frame.elapsed):
                    break
