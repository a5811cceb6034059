"""Writes tracks as they happen, as MOTChallenge text or JSON Lines."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from mmuav.io.frames import Frame
from mmuav.io.mot_files import format_rows
from mmuav.structures.tracks import Tracks

# A template takes a fifth of the time of `json.dumps`, and every value is a finite number.
_JSON_LINE = (
    '{"version":1,"frame":%d,"time":%.4f,"id":%d,"box":[%.2f,%.2f,%.2f,%.2f],"score":%.3f,'
    '"velocity":[%.2f,%.2f],"state":"%s"}\n'
)


def mot_lines(frame: Frame, tracks: Tracks) -> str:
    return format_rows(frame.number, tracks.ids, tracks.boxes, tracks.scores)


def json_lines(frame: Frame, tracks: Tracks) -> str:
    numbers = np.column_stack([tracks.boxes, tracks.scores, tracks.velocities])
    rows = zip(tracks.ids.tolist(), numbers.tolist(), tracks.seen.tolist(), strict=True)
    return "".join(
        _JSON_LINE % (frame.number, frame.time, track, *values, "seen" if seen else "coasting")
        for track, values, seen in rows
    )


class TrackFile:
    """A text file that holds whole frames at all times, even when the disk fills up."""

    def __init__(self, path: Path, lines: Callable[[Frame, Tracks], str]) -> None:
        self._path, self._lines = path, lines
        self._file = path.open("wb", buffering=0)
        self._size = 0

    def write(self, frame: Frame, tracks: Tracks) -> None:
        data = self._lines(frame, tracks).encode()
        written = 0
        try:
            while written < len(data):
                written += self._file.write(data[written:])
        except OSError as error:
            with suppress(OSError):  # a pipe cannot be cut
                self._file.truncate(self._size)
            raise OSError(error.errno, error.strerror, str(self._path)) from error
        self._size += written

    def close(self) -> None:
        self._file.close()
