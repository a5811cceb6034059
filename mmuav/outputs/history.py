"""Adds up a source's frames into one summary a track."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

import numpy as np

from mmuav.structures.detections import CLASSES
from mmuav.structures.tracks import TrackedFrame, Tracks

BATCH_ROWS = 8192
"""Frames wait until they hold this many boxes, since numpy's cost is mostly by the call."""
SIDES = ("left", "top", "right", "bottom")
SIDE_MARGIN = 0.03
"""A track is at a side within its own size plus this share of the frame."""
SIDE_SECONDS = 0.5
"""It is also at a side that it is this many seconds of flight from: confirmation takes time."""


class Sighting(NamedTuple):
    """A track in one frame: seconds, and the box's centre and velocity in the image's pixels."""

    frame: int
    time: float
    centre: tuple[float, float]
    velocity: tuple[float, float]


@dataclass(slots=True)
class TrackSummary:
    """One track, from its first report to its last.

    Attributes:
        class_name: As last reported, when the evidence was greatest.
        frames: How many frames report it, coasting or not.
        frames_seen: How many of them detect it.
        totals: Sums over those: score where seen, width, height, speed, compensated speed.
    """

    id: int
    first: Sighting
    last: Sighting
    class_name: str
    class_probability: float
    frames: int
    frames_seen: int
    totals: np.ndarray

    @property
    def mean_score(self) -> float:
        return float(self.totals[0]) / max(self.frames_seen, 1)

    @property
    def size(self) -> tuple[float, float]:
        """Mean width and height in pixels."""
        return float(self.totals[1]) / self.frames, float(self.totals[2]) / self.frames

    @property
    def speed(self) -> float:
        """The mean in the image, in pixels a second."""
        return float(self.totals[3]) / self.frames

    @property
    def compensated_speed(self) -> float:
        """The mean against the background, in pixels a second."""
        return float(self.totals[4]) / self.frames

    def sides(self, frame_size: tuple[int, int] | None) -> tuple[str, str]:
        """Where it entered and left: one of `SIDES`, "inside", or "" in a frame of unknown size."""
        if frame_size is None:
            return "", ""
        return (
            self._side(self.first, -SIDE_SECONDS, frame_size),
            self._side(self.last, SIDE_SECONDS, frame_size),
        )

    def _side(self, at: Sighting, seconds: float, frame_size: tuple[int, int]) -> str:
        gaps = {}
        for axis, length in enumerate(frame_size):
            position = at.centre[axis] + seconds * at.velocity[axis]
            margin = self.size[axis] + SIDE_MARGIN * length
            gaps[SIDES[axis]] = position - margin
            gaps[SIDES[axis + 2]] = length - position - margin
        nearest = min(gaps, key=gaps.__getitem__)
        return nearest if gaps[nearest] <= 0 else "inside"


class SourceHistory:
    """What one source has shown so far. Its memory grows with the tracks, not the frames.

    Attributes:
        name: What the outputs call the source.
        live: Whether its frames arrive as they happen.
        offline: Whether its tracks were refined with later frames.
        size: A frame's width and height, where known.
        frames: How many were tracked.
        missed: How many before the latest were not, being dropped or damaged.
        duration: Seconds from the first frame to the end of the last.
        most_at_once: The largest number of tracks in one frame.
        busiest_time: When that number was first reached, in seconds.
        failure: Why the source was not tracked to its end, if it was not.
    """

    def __init__(self, name: str = "", live: bool = False, offline: bool = False) -> None:
        self.name, self.live, self.offline = name, live, offline
        self.size: tuple[int, int] | None = None
        self.frames = self.missed = self.most_at_once = 0
        self.duration = self.busiest_time = 0.0
        self.failure: str | None = None
        self._began: datetime | None = None
        self._tracks: dict[int, TrackSummary] = {}
        self._waiting: list[tuple[int, float, Tracks]] = []
        self._waiting_rows = 0

    def write(self, tracked: TrackedFrame) -> None:
        frame, count = tracked.frame, len(tracked.tracks)
        if self.live and self._began is None:
            self._began = datetime.now(timezone.utc) - timedelta(seconds=frame.time)
        self.size = tracked.info.size
        self.frames += 1
        self.missed = frame.number - self.frames
        self.duration = frame.time + frame.elapsed
        if count > self.most_at_once:
            self.most_at_once, self.busiest_time = count, frame.time
        if count:
            self._waiting.append((frame.number, frame.time, tracked.tracks))
            self._waiting_rows += count + 16  # a frame's own objects weigh about as much as that
            if self._waiting_rows >= BATCH_ROWS:
                self._add_up()

    @property
    def tracks(self) -> dict[int, TrackSummary]:
        """By id."""
        self._add_up()
        return self._tracks

    @property
    def mode(self) -> str:
        return "offline" if self.offline else "online"

    def utc(self, time: float) -> str:
        """A live source's time by this computer's clock, in ISO 8601; "" for a recording."""
        return iso_time(self._began + timedelta(seconds=time)) if self._began else ""

    def count(self) -> str:
        """Such as "3 tracks (2 drone, 1 bird), at most 2 at one time (0:01:05.2)"."""
        classes = Counter(track.class_name for track in self.tracks.values())
        text = count_of(classes.total(), "track")
        if set(classes) - {"drone"}:
            parts = (f"{classes[name]} {name}" for name in CLASSES if name in classes)
            text += f" ({', '.join(parts)})"
        if classes:
            text += f", at most {self.most_at_once} at one time ({clock(self.busiest_time)})"
        return text

    def _add_up(self) -> None:
        if not self._waiting:
            return
        numbers, times, batch = zip(*self._waiting, strict=True)
        ids = np.concatenate([tracks.ids for tracks in batch])
        order = ids.argsort(kind="stable")
        frame_of_row = np.repeat(np.arange(len(batch)), [len(tracks) for tracks in batch])[order]

        def column(name: str) -> np.ndarray:
            return np.concatenate([getattr(tracks, name) for tracks in batch])[order]

        boxes, velocities, seen = column("boxes"), column("velocities"), column("seen")
        classes, probabilities = column("classes"), column("class_probabilities")
        speeds = [np.hypot(*v.T) for v in (velocities, column("compensated_velocities"))]
        terms = np.column_stack([column("scores") * seen, boxes[:, 2:] - boxes[:, :2], *speeds])
        centres = (boxes[:, :2] + boxes[:, 2:]) / 2

        def sighting(row: int) -> Sighting:
            at = frame_of_row[row]
            (x, y), (across, down) = centres[row].tolist(), velocities[row].tolist()
            return Sighting(numbers[at], times[at], (x, y), (across, down))

        present, starts, counts = np.unique(ids[order], return_index=True, return_counts=True)
        totals = np.add.reduceat(terms.astype(np.float64), starts)
        frames_seen = np.add.reduceat(seen.astype(np.int64), starts)
        updated = {}
        for index, track_id in enumerate(present.tolist()):
            before, end = self._tracks.get(track_id), starts[index] + counts[index] - 1
            updated[track_id] = TrackSummary(
                track_id,
                before.first if before else sighting(starts[index]),
                sighting(end),
                str(classes[end]),
                float(probabilities[end]),
                int(counts[index]) + (before.frames if before else 0),
                int(frames_seen[index]) + (before.frames_seen if before else 0),
                totals[index] + (before.totals if before else 0),
            )
        self._waiting, self._waiting_rows = [], 0  # only now, so that Ctrl-C above loses nothing
        self._tracks.update(updated)


def count_of(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def clock(seconds: float) -> str:
    """Hours, minutes and seconds, as a player shows them."""
    minutes, tenths = divmod(round(10 * seconds), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"


def iso_time(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
