"""Finds and reads the truth, the result and the frames of each sequence to be scored."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from mmuav.errors import InputError
from mmuav.evaluation.mistakes import FrameVerdict, judge_frames
from mmuav.evaluation.pairing import pair_frames
from mmuav.evaluation.scores import score_sequence
from mmuav.evaluation.summary import Summary
from mmuav.io.layouts import (
    SequenceFiles,
    find_file,
    find_label_files,
    find_result_files,
    find_videos,
    mot_sequence,
)
from mmuav.io.mot_files import MotTable, read_mot_file
from mmuav.io.random_access import Recording, open_recording

_FILE_PRECISION = 0.011  # pixels; result files have two decimals


@dataclass(frozen=True)
class Comparison:
    """One sequence's truth and result, within the frames that are scored."""

    files: SequenceFiles
    frames: range
    truth: MotTable
    result: MotTable
    recording: Recording | None

    @cached_property
    def verdicts(self) -> dict[int, FrameVerdict]:
        return judge_frames(pair_frames(self.truth, self.result, self.files.name))

    def starts_from_truth(self) -> bool:
        """Whether the first frame repeats the true ids and boxes, as given or cut to integers."""
        true, found = (table.in_frame(self.frames.start) for table in (self.truth, self.result))
        true = true[true.is_target]
        if not len(true) or not np.array_equal(true.ids, found.ids):
            return False
        exact, reported = (
            np.hstack([t.boxes[:, :2], t.boxes[:, 2:] - t.boxes[:, :2]]) for t in (true, found)
        )
        cut = np.trunc(exact.round(6))
        return any(np.allclose(given, reported, 0, _FILE_PRECISION) for given in (exact, cut))


def pair_files(
    truth: Path, result: Path, videos: Path | None = None, skip_missing: bool = False
) -> list[tuple[SequenceFiles, Path | None]]:
    """Each sequence with its result file, from two files or two folders."""
    for path in (truth, result, videos):
        if path and not path.exists():
            raise InputError(f"{path}: no such file or folder")
    truth = find_file(truth, "gt/gt.txt") or truth
    if truth.is_dir() != result.is_dir():
        raise InputError(f"{truth} and {result}: give two files or two folders")
    if not truth.is_dir():
        files = _describe(truth)
        if videos and videos.is_dir():
            videos = find_videos(videos).get(files.name, videos)
        return [(replace(files, frames=videos or files.frames), result)]

    labels, results = find_label_files(truth), find_result_files(result)
    missing = [name for name in labels if name not in results]
    if len(missing) == len(labels):
        raise InputError(f"{result}: holds no NAME.txt that is named after a sequence in {truth}")
    if missing and not skip_missing:
        warnings.warn(
            f"{len(missing)} of {len(labels)} sequences, such as {missing[0]}, have no result file "
            "and score 0; --skip-missing leaves them out",
            stacklevel=1,
        )
    frames = find_videos(videos) if videos else {}
    return [
        (replace(files, frames=frames.get(files.name, files.frames)), results.get(files.name))
        for files in (_describe(labels[n]) for n in labels if n in results or not skip_missing)
    ]


def compare(
    files: SequenceFiles, result: Path | None, frames: range | None, with_pixels: bool
) -> Comparison:
    """Read one sequence. `frames` limits what is scored."""
    assert files.truth is not None
    recording = open_recording(files.frames) if with_pixels and files.frames else None
    length = recording.length if recording else files.info.length
    true = read_mot_file(files.truth, "truth", length)
    found = read_mot_file(result, "result", length) if result else MotTable()
    whole = range(1, (length or max(true.last_frame, found.last_frame)) + 1)
    scored = whole[frames.start - 1 : frames.stop - 1] if frames else whole
    return Comparison(files, scored, true.within(scored), found.within(scored), recording)


def summarise(comparisons: list[Comparison]) -> Summary:
    return Summary(
        {c.files.name: score_sequence(c.truth, c.result, c.files.name) for c in comparisons},
        any(comparison.starts_from_truth() for comparison in comparisons),
    )


def _describe(truth: Path) -> SequenceFiles:
    place = truth.absolute()
    if (place.parent.name.lower(), place.name.lower()) == ("gt", "gt.txt"):
        return replace(mot_sequence(place.parents[1]), truth=truth)
    return SequenceFiles(truth.stem, truth=truth)
