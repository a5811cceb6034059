"""Tracks a whole source."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar

import torch

from mmuav.apis.tracker import as_detections
from mmuav.errors import InputError
from mmuav.io.frames import Frame, FrameSource
from mmuav.io.live import LiveSource
from mmuav.io.mot_files import MotTable
from mmuav.models.mot.base import Stream, StreamingMOTModel
from mmuav.structures.detections import Detections
from mmuav.structures.frames import FrameInfo, PreparedFrame
from mmuav.structures.tracks import Tracks

# A recording's frames reach the detector in batches, which end at either of these.
BATCH_FRAMES = 16
BATCH_PIXELS = 4 * 640 * 512
BATCHES_AHEAD = 2

Item = TypeVar("Item")
Batch = list[tuple[Frame, PreparedFrame]]
Detected = tuple[Frame, Detections, FrameInfo]
Results = Generator[tuple[Frame, Tracks], None, None]


def track_frames(
    model: StreamingMOTModel, source: FrameSource, first: MotTable | None = None
) -> Results:
    """Detect and track. `first` holds the first frame's true boxes, to start tracks from.

    A recording is decoded in one thread, searched in a second and associated in the caller's.
    A live frame goes through alone, as soon as the last is done, so that tracks are fresh.
    """
    stream = model.new_stream()
    if isinstance(source, LiveSource):
        detected = _detect(model, _prepare(model, stream, source, batch_frames=1))
    else:
        batches = _read_ahead(_prepare(model, stream, source, BATCH_FRAMES))
        detected = _read_ahead(_detect(model, batches))
    with closing(detected):
        yield from _associate(model, stream, (item for batch in detected for item in batch), first)


def track_boxes(
    model: StreamingMOTModel, source: FrameSource, boxes: MotTable, first: MotTable | None = None
) -> Results:
    """Track another detector's boxes. The source's pixels, if it has any, are only passed on."""

    def detected(frame: Frame) -> Detected:
        rows = boxes.in_frame(frame.number)
        found = as_detections(rows.boxes, rows.scores, model.data_preprocessor.device)
        return frame, found, FrameInfo(source.size, frame.elapsed)

    with closing(source.frames()) as frames:
        yield from _associate(model, model.new_stream(), map(detected, frames), first)


def _prepare(
    model: StreamingMOTModel, stream: Stream, source: FrameSource, batch_frames: int
) -> Generator[Batch, None, None]:
    batch: Batch = []
    try:
        with closing(source.frames()) as frames:
            for frame in frames:
                prepared = model.prepare(stream, frame.pixels, frame.elapsed)
                batch.append((frame, prepared))
                pixels = len(batch) * prepared.pixels[..., 0].size
                if len(batch) == batch_frames or pixels >= BATCH_PIXELS:
                    yield batch
                    batch = []
    except (InputError, OSError):
        if batch:  # the frames before the damage still count
            yield batch
        raise
    if batch:
        yield batch


@torch.inference_mode()
def _detect(
    model: StreamingMOTModel, batches: Generator[Batch, None, None]
) -> Generator[list[Detected], None, None]:
    with closing(batches):
        for batch in batches:
            found = model.detect([prepared for _, prepared in batch])
            yield [
                (frame, detections, prepared.info)
                for (frame, prepared), detections in zip(batch, found, strict=True)
            ]


@torch.inference_mode()
def _associate(
    model: StreamingMOTModel, stream: Stream, detected: Iterable[Detected], first: MotTable | None
) -> Iterator[tuple[Frame, Tracks]]:
    for frame, detections, info in detected:
        if first is None:
            yield frame, model.associate(stream, detections, info)
        else:
            boxes = detections.boxes.new_tensor(first.boxes)
            ids, first = torch.tensor(first.ids, device=boxes.device), None
            yield frame, model.start(stream, boxes, ids, detections, info)


def _read_ahead(items: Generator[Item, None, None]) -> Generator[Item, None, None]:
    """Make the next items in another thread while the caller uses the one before."""
    with closing(items), ThreadPoolExecutor(1) as thread:
        pending = deque(thread.submit(next, items, None) for _ in range(BATCHES_AHEAD))
        while (item := pending.popleft().result()) is not None:
            pending.append(thread.submit(next, items, None))
            yield item
