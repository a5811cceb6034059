"""MOTChallenge text files: `frame,id,left,top,width,height[,score[,class[,visibility]]]`."""

import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Literal

import numpy as np

from mmuav.errors import InputError
from mmuav.io.number_rows import read_number_rows
from mmuav.limits import MAX_DETECTIONS_PER_FRAME, MAX_FRAME_NUMBER

TARGET_CLASS = 1
OTHER_CLASS = 0
"""Something that is not to be tracked: a box reported on it is false."""
IGNORED_REGION_CLASS = -2
"""A region in which nothing is judged."""
DISTRACTOR_CLASS = 8
DISTRACTOR_CLASSES = (2, 7, DISTRACTOR_CLASS, 12)
"""MOT17's person on a vehicle, static person, distractor and reflection: neither true nor false."""
_LARGEST_ID = 2**53 - 1  # beyond it, float64 cannot tell neighbours apart
_LARGEST_COORDINATE = 1e9

# What headers call the first seven columns, in lower case and without punctuation.
_COLUMN_NAMES = (
    r"frame(id|no|num|number|idx|index)?",
    r"(track|target|object|obj)?id",
    r"(bb|bbox)?(x|x1|left|xleft|xmin)",
    r"(bb|bbox)?(y|y1|top|ytop|ymin)",
    r"(bb|bbox)?(w|width)",
    r"(bb|bbox)?(h|height)",
    r"conf(idence)?|score",
)
_OTHER_NAMES = (
    r"(bb|bbox)?([xy](2|max|c|cent(er|re))|(c|cent(er|re))[xy]|right|bottom)",
    r"(class|cls|category|label)(id)?|visibility",
)


@dataclass(frozen=True)
class MotTable:
    """Boxes, a row each, in order of frame. `table[rows]` selects by mask or slice.

    Attributes:
        frames: Frame numbers from 1, (N,) int64.
        ids: (N,) int64; -1 for detections.
        boxes: Left, top, right, bottom in pixels, (N, 4) float64.
        scores: Confidence, (N,). In truth, 0 marks a box that is not a target.
        classes: (N,) int64. Only truth has any but `TARGET_CLASS`.
    """

    frames: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    ids: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    boxes: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))
    scores: np.ndarray = field(default_factory=lambda: np.empty(0))
    classes: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))

    @classmethod
    def from_frames(
        cls, frames: Iterable[tuple[int, np.ndarray, np.ndarray, np.ndarray]]
    ) -> "MotTable":
        """Join each frame's number, ids (K,), boxes (K, 4) and scores (K,), in rising order."""
        return cls.concatenate(
            cls(np.full(len(ids), number), ids, boxes, scores, np.full(len(ids), TARGET_CLASS))
            for number, ids, boxes, scores in frames
        )

    @classmethod
    def concatenate(cls, tables: Iterable["MotTable"]) -> "MotTable":
        """Join tables whose frames follow each other."""
        parts = [cls(), *tables]
        return cls(*(np.concatenate([getattr(t, f.name) for t in parts]) for f in fields(cls)))

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, rows: np.ndarray | slice) -> "MotTable":
        return MotTable(*(column[rows] for column in vars(self).values()))

    @property
    def last_frame(self) -> int:
        """0 for an empty table."""
        return int(self.frames[-1]) if len(self) else 0

    @property
    def is_target(self) -> np.ndarray:
        """Which rows of truth are to be tracked, (N,) bool."""
        return (self.scores != 0) & (self.classes == TARGET_CLASS)

    @property
    def is_unclear(self) -> np.ndarray:
        """Which rows of truth are neither a target nor known not to be one, (N,) bool."""
        unclear = (TARGET_CLASS, IGNORED_REGION_CLASS, *DISTRACTOR_CLASSES)
        return ~self.is_target & np.isin(self.classes, unclear)

    @property
    def has_area(self) -> np.ndarray:
        return (self.boxes[:, 2:] > self.boxes[:, :2]).all(1)

    def rows(self, first: int, last: int) -> slice:
        """The rows of frames `first` to `last`, both included."""
        return slice(*self.frames.searchsorted([first, last + 1]))

    def within(self, frames: range) -> "MotTable":
        """All rows from the range's start to its stop, whatever its step."""
        return self[self.rows(frames.start, frames.stop - 1)]

    def in_frame(self, frame: int) -> "MotTable":
        return self[self.rows(frame, frame)]

    def by_frame(self) -> Iterator[tuple[int, "MotTable"]]:
        """Each frame that has a box."""
        for frame in np.unique(self.frames).tolist():
            yield frame, self.in_frame(frame)


def read_mot_file(
    path: str | Path,
    kind: Literal["truth", "result", "detections"],
    last_frame: int | None = None,
) -> MotTable:
    """Read and check a file. The order of its rows has no effect.

    Args:
        path: The file, which may be empty, or a zip that CVAT exported.
        kind: Truth may have classes. Detections have no ids, have scores from 0 to 1, and may
            hold boxes that are not finite, which the model skips.
        last_frame: The length of the video, where it is known.
    """
    path = Path(path)
    member = "gt/gt.txt" if path.suffix.lower() == ".zip" else None
    rows = read_number_rows(path, min_columns=6, member=member)
    if rows.header:
        _check_header(path, *rows.header)
    values = rows.values
    frames, ids, columns = values[:, 0], values[:, 1], values.shape[1]

    def refuse(faulty: np.ndarray, cause: str) -> None:
        if faulty.any():
            row = faulty.argmax()
            cause = cause.format(frame=f"{frames[row]:.16g}", id=f"{ids[row]:.16g}")
            raise InputError(f"{path}:{rows.lines[row]}: {cause}")

    refuse(frames != frames.round(), "frame {frame} is not a whole number")
    refuse(frames < 1, "frame {frame}, but frames count from 1")
    refuse(frames > MAX_FRAME_NUMBER, f"frame {{frame}} is past the limit of {MAX_FRAME_NUMBER}")
    if last_frame is not None:
        refuse(frames > last_frame, f"frame {{frame}} is past the video's {last_frame} frames")
    _, frame_of_row, counts = np.unique(frames, return_inverse=True, return_counts=True)
    refuse(
        counts[frame_of_row] > MAX_DETECTIONS_PER_FRAME,
        f"frame {{frame}} has more boxes than the limit of {MAX_DETECTIONS_PER_FRAME}",
    )

    scores = values[:, 6] if columns > 6 else np.ones(len(values))
    classes = np.full(len(values), TARGET_CLASS)
    if kind == "detections":
        ids, scores = np.full(len(values), -1), _confidences(path, scores, rows.lines)
        order = np.lexsort((scores, *values[:, 5:1:-1].T, frames))
    else:
        refuse(ids != ids.round(), "id {id} is not a whole number")
        refuse(ids < 0, "id {id} names no track; is this a file of detections?")
        refuse(ids > _LARGEST_ID, f"id {{id}} is past the limit of {_LARGEST_ID}")
        refuse(~(abs(values[:, 2:7]) < _LARGEST_COORDINATE).all(1), "a number is NaN or too large")
        order = np.lexsort((ids, frames))
        repeated = np.zeros(len(values), bool)
        repeated[order[1:]] = (np.diff(values[order, :2], axis=0) == 0).all(1)
        refuse(repeated, "id {id} occurs twice in frame {frame}")
    if kind == "truth" and len(scores) and not scores.any():
        cause = "column 7 is 0 in every row, which marks every box as not a target"
        warnings.warn(f"{path}:{rows.lines[0]}: {cause}", stacklevel=2)
    # With 10 columns the last three are world coordinates.
    if kind == "truth" and columns in (8, 9):
        refuse(~(abs(values[:, 7]) < _LARGEST_COORDINATE), "the class is NaN or too large")
        classes = _classes(path, values[:, 7], scores, rows.lines)

    with np.errstate(all="ignore"):
        boxes = np.hstack([values[:, 2:4], values[:, 2:4] + values[:, 4:6]])
    return MotTable(frames.astype(np.int64), ids.astype(np.int64), boxes, scores, classes)[order]


def format_rows(frame: int, ids: np.ndarray, boxes: np.ndarray, scores: np.ndarray) -> str:
    """One frame's lines of a result file, from left, top, right, bottom boxes."""
    return "".join(
        f"{_format_box(frame, track, box)},{score:.3f},-1,-1,-1\n"
        for track, box, score in zip(ids.tolist(), boxes.tolist(), scores.tolist(), strict=True)
    )


def format_result(table: MotTable) -> str:
    """A whole result file."""
    return "".join(
        format_rows(n, rows.ids, rows.boxes, rows.scores) for n, rows in table.by_frame()
    )


def format_labels(table: MotTable) -> str:
    """A whole file in the form of Track 3's labels, which its submissions also take."""
    rows = zip(table.frames.tolist(), table.ids.tolist(), table.boxes.tolist(), strict=True)
    return "".join(f"{_format_box(*row)},1,1,1.0\n" for row in rows)


def _format_box(frame: int, track: int, box: list[float]) -> str:
    left, top, right, bottom = box
    return f"{frame},{track},{left:.2f},{top:.2f},{right - left:.2f},{bottom - top:.2f}"


def _check_header(path: Path, line: int, names: list[str]) -> None:
    """Refuse a header which says that the columns are not MOTChallenge's."""
    for column, name in enumerate(names[: len(_COLUMN_NAMES)]):
        plain = re.sub(r"[^a-z0-9]", "", name.lower())
        others = [*_COLUMN_NAMES[:column], *_COLUMN_NAMES[column + 1 :], *_OTHER_NAMES]
        if any(re.fullmatch(pattern, plain) for pattern in others):
            raise InputError(
                f"{path}:{line}: column {column + 1} is {name.strip()!r}, "
                "but the columns must be frame, id, left, top, width, height, score"
            )


def _confidences(path: Path, scores: np.ndarray, lines: np.ndarray) -> np.ndarray:
    if (scores == -1).all():  # MOTChallenge's mark for an unused column
        return np.ones_like(scores)
    outside = np.flatnonzero((scores < 0) | (scores > 1))
    if len(outside):
        warnings.warn(
            f"{path}:{lines[outside[0]]}: score {scores[outside[0]]:g} is not from 0 to 1; "
            f"{len(outside)} such scores are clipped",
            stacklevel=3,
        )
    return scores.clip(0, 1)


def _classes(path: Path, column: np.ndarray, scores: np.ndarray, lines: np.ndarray) -> np.ndarray:
    # Exporters with a single class write 0 or -1 as well as 1.
    classes = column.astype(np.int64).clip(min=TARGET_CLASS)
    others = np.flatnonzero((classes != TARGET_CLASS) & (scores != 0))
    if len(others):
        warnings.warn(
            f"{path}:{lines[others[0]]}: class {classes[others[0]]} is not tracked, only class "
            f"{TARGET_CLASS}; {len(others)} such boxes are not targets",
            stacklevel=3,
        )
    return classes
