"""Tracking from Python, a frame at a time."""

import math

import numpy as np
import torch
from numpy.typing import ArrayLike

from mmuav.apis.models import load_model
from mmuav.errors import InputError
from mmuav.io.frames import check_frame_size
from mmuav.limits import MAX_FRAME_RATE
from mmuav.models.mot.base import StreamingMOTModel
from mmuav.shipped import DEFAULT_MODEL
from mmuav.structures.detections import Detections
from mmuav.structures.frames import DEFAULT_FRAME_RATE, FrameInfo
from mmuav.structures.tracks import DormantTracks, Tracks


class Tracker:
    """Tracks one stream. A call that raises `InputError` for its arguments changes nothing.

    Args:
        model: A shipped model's name, or a model from `load_model`, which trackers can share.
        frame_rate: Frames a second, for frames that come without a timestamp.
    """

    def __init__(
        self,
        model: str | StreamingMOTModel = DEFAULT_MODEL,
        frame_rate: float = DEFAULT_FRAME_RATE,
    ) -> None:
        if not 0 < frame_rate <= MAX_FRAME_RATE:
            raise InputError(f"frame_rate is {frame_rate}; it must be in (0, {MAX_FRAME_RATE}]")
        self._model = load_model(model) if isinstance(model, str) else model
        self._frame_rate = frame_rate
        self.reset()

    @torch.inference_mode()
    def reset(self) -> None:
        """Forget every track, and begin a new stream."""
        self._stream = self._model.new_stream()
        self._time: float | None = None

    @torch.inference_mode()
    def update(self, frame: np.ndarray, timestamp: float | None = None) -> Tracks:
        """Detect and track in the next frame.

        Args:
            frame: Grey (H, W) or BGR (H, W, 3); 8-bit, or raw values of any other type.
            timestamp: Seconds on any clock, later than the last frame's.
        """
        elapsed = self._elapsed(timestamp)
        prepared = self._model.prepare(self._stream, frame, elapsed)
        return self._associate(self._model.detect([prepared])[0], prepared.info, timestamp)

    @torch.inference_mode()
    def update_boxes(
        self,
        boxes: ArrayLike,
        scores: ArrayLike,
        timestamp: float | None = None,
        frame_size: tuple[int, int] | None = None,
    ) -> Tracks:
        """Track another detector's boxes. Call it for every frame, even one with no boxes.

        Args:
            boxes: Left, top, right, bottom in pixels, (N, 4).
            scores: Confidence from 0 to 1, (N,).
            timestamp: Seconds on any clock, later than the last frame's.
            frame_size: Width and height, so that tracks which leave the frame can end.
        """
        if frame_size is not None:
            check_frame_size(*frame_size, "frame_size")
        info = FrameInfo(frame_size, self._elapsed(timestamp))
        detections = as_detections(boxes, scores, self._model.data_preprocessor.device)
        return self._associate(detections, info, timestamp)

    @torch.inference_mode()
    def dormant(self) -> DormantTracks:
        """The targets that are out of sight but remembered, and where they should be now."""
        return self._model.tracker.dormant(self._stream.tracker)

    def _elapsed(self, timestamp: float | None) -> float:
        if timestamp is not None and not math.isfinite(timestamp):
            raise InputError(f"timestamp {timestamp} is not finite")
        if timestamp is None or self._time is None:
            return 1 / self._frame_rate
        if timestamp <= self._time:
            raise InputError(f"timestamp {timestamp} is not after the last frame's, {self._time}")
        return float(timestamp) - self._time

    def _associate(self, found: Detections, info: FrameInfo, timestamp: float | None) -> Tracks:
        tracks = self._model.associate(self._stream, found, info)
        if timestamp is not None:
            self._time = float(timestamp)
        elif self._time is not None:
            self._time += info.elapsed
        return tracks


def as_detections(boxes: ArrayLike, scores: ArrayLike, device: torch.device) -> Detections:
    """Copy and check (N, 4) boxes and (N,) scores."""
    try:
        with np.errstate(over="ignore"):  # the model skips what becomes infinite
            boxes, scores = (np.asarray(values).astype(np.float32) for values in (boxes, scores))
    except (TypeError, ValueError) as error:
        raise InputError(f"boxes and scores must be arrays of numbers: {error}") from error
    if boxes.size == 0:
        boxes = boxes.reshape(0, 4)
    if scores.ndim != 1 or boxes.shape != (len(scores), 4):
        raise InputError(
            f"boxes must be (N, 4) and scores (N,), not {boxes.shape} and {scores.shape}"
        )
    if len(outside := scores[(scores < 0) | (scores > 1)]):
        raise InputError(f"score {outside[0]:g} is not from 0 to 1")
    return Detections(torch.from_numpy(boxes).to(device), torch.from_numpy(scores).to(device))
