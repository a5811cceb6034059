"""Offline tracking of a source: one pass to track, and one more only if pixels are wanted."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace

from mmuav.errors import InputError
from mmuav.io.frames import FrameSource
from mmuav.runtime.offline.recorder import Recorder
from mmuav.runtime.offline.refinement import OfflineRefinement
from mmuav.structures.settings import StreamSettings
from mmuav.structures.tracks import TrackedFrame


def refine_frames(
    results: Generator[TrackedFrame, None, None],
    settings: StreamSettings,
    from_known_targets: bool = False,
    pictures: FrameSource | None = None,
) -> Generator[TrackedFrame, None, None]:
    """Take all the frame loop's results, and then yield them refined.

    If the loop fails or is interrupted, what it tracked is still refined before the error goes on.

    Args:
        results: Of `track_frames` or `track_boxes`.
        settings: Those that they were tracked with.
        from_known_targets: Whether they began from given boxes.
        pictures: Their source, to be read again for the frames' images.
    """
    recorder, stop = Recorder(from_known_targets), None
    try:
        with closing(results):
            for tracked in results:
                recorder.add(tracked)
    except (InputError, OSError, KeyboardInterrupt, SystemExit) as error:
        stop = error
    refined = OfflineRefinement()(recorder, settings)
    yield from _with_images(refined, pictures) if pictures else refined
    if stop:
        raise stop


def _with_images(refined: Iterable[TrackedFrame], source: FrameSource) -> Iterator[TrackedFrame]:
    with closing(source.frames()) as frames:
        for tracked in refined:
            frame = next(frames, None)
            if frame is None or frame.number != tracked.frame.number:
                raise InputError(f"frame {tracked.frame.number} is gone on the second reading")
            yield replace(tracked, frame=frame)
