"""The one path from frames to tracks, behind `mim test`, `mmuav track` and the Python API."""

import warnings
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from mmdet.models.mot import BaseMOTModel
from mmdet.registry import MODELS, TASK_UTILS
from mmdet.structures import DetDataSample, TrackSampleList
from mmdet.structures.bbox import bbox_overlaps
from mmengine.structures import InstanceData
from torch import Tensor

from mmuav.errors import InputError
from mmuav.limits import MAX_DETECTIONS_PER_FRAME
from mmuav.models.trackers.base import OnlineTracker
from mmuav.runtime.frames.base import FrontEnd
from mmuav.runtime.frames.intensity import IntensityMapper
from mmuav.structures.detections import Detections
from mmuav.structures.frames import DEFAULT_FRAME_RATE, FrameInfo, PreparedFrame
from mmuav.structures.tracks import Tracks


@dataclass
class Stream:
    """All that a model remembers of one video."""

    front_end: Any
    tracker: Any
    intensity: IntensityMapper = field(default_factory=IntensityMapper)
    warned_of_bad_boxes: bool = False


class StreamingMOTModel(BaseMOTModel):
    """Tracks in three stages: `prepare`, `detect` and `associate`.

    Args:
        tracker: An `OnlineTracker`.
        front_end: A `FrontEnd`; by default frames go to the detector as they are.
        data_preprocessor: A `ClipDataPreprocessor`.
        init_cfg: mmengine's weight initialisation.
    """

    def __init__(
        self,
        tracker: dict,
        front_end: dict | None = None,
        data_preprocessor: dict | None = None,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(data_preprocessor or dict(type="ClipDataPreprocessor"), init_cfg)
        self.front_end: FrontEnd = TASK_UTILS.build(front_end or dict(type="ResizedFrames"))
        self.tracker: OnlineTracker = MODELS.build(tracker)
        # mmdet's test loop and `inference_mot` have nowhere to keep a stream but the model.
        self._test_stream: Stream | None = None

    def new_stream(self) -> Stream:
        """The state of a video that has not begun."""
        return Stream(self.front_end.new_state(), self.tracker.new_state())

    def prepare(self, stream: Stream, image: np.ndarray, elapsed: float) -> PreparedFrame:
        """Make the detector's input from a frame that came `elapsed` seconds after the last."""
        return self.front_end.prepare(stream.front_end, stream.intensity(image, elapsed), elapsed)

    @abstractmethod
    def find_targets(self, inputs: Tensor, shape: tuple[int, int]) -> list[Detections]:
        """Detect in normalised (B, C, H, W) inputs, whose height and width unpadded is `shape`."""

    def detect(self, frames: Sequence[PreparedFrame]) -> list[Detections]:
        """Detect in frames of one size. Boxes are in the original frames' pixels."""
        pixels = torch.from_numpy(np.stack([frame.pixels for frame in frames]))
        inputs = self.data_preprocessor.normalise(pixels.permute(0, 3, 1, 2))
        found = self.find_targets(inputs, (pixels.shape[1], pixels.shape[2]))
        for frame, detections in zip(frames, found, strict=True):
            if frame.scale != (1, 1):
                detections.boxes = detections.boxes / detections.boxes.new_tensor(frame.scale * 2)
        return found

    def associate(self, stream: Stream, detections: Detections, info: FrameInfo) -> Tracks:
        """Advance the stream's tracks by one frame."""
        if len(detections) > MAX_DETECTIONS_PER_FRAME:
            raise InputError(
                f"{len(detections)} detections in a frame; the limit is {MAX_DETECTIONS_PER_FRAME}"
            )
        usable = _usable(stream, detections)
        kept = detections if usable.all() else detections[usable]
        return self.tracker.step(stream.tracker, kept, info)

    def start(
        self, stream: Stream, boxes: Tensor, ids: Tensor, found: Detections, info: FrameInfo
    ) -> Tracks:
        """In place of the first `associate`: begin with known (N, 4) boxes under their (N,) ids.

        Each takes the features of the detection in `found` that it overlaps most, if any.
        """
        given = Detections(boxes, boxes.new_ones(len(boxes)), _features_at(boxes, found))
        usable = _usable(stream, given)
        return self.tracker.start(stream.tracker, given[usable], ids[usable], info)

    def predict(
        self, inputs: Sequence[Tensor], data_samples: TrackSampleList, **kwargs: Any
    ) -> TrackSampleList:
        """Track raw (T, C, H, W) frames for mmdet's tools. `frame_id` 0 begins a new video."""
        for clip, track_sample in zip(inputs, data_samples, strict=True):
            for image, sample in zip(clip, track_sample.video_data_samples, strict=True):
                if sample.frame_id == 0 or self._test_stream is None:
                    self._test_stream = self.new_stream()
                tracks = self._track_sample(self._test_stream, image, sample)
                sample.pred_track_instances = InstanceData(
                    bboxes=torch.from_numpy(tracks.boxes),
                    scores=torch.from_numpy(tracks.scores),
                    instances_id=torch.from_numpy(tracks.ids),
                    labels=torch.zeros(len(tracks), dtype=torch.long),
                )
        return data_samples

    def _track_sample(self, stream: Stream, image: Tensor, sample: DetDataSample) -> Tracks:
        elapsed = 1 / sample.get("frame_rate", DEFAULT_FRAME_RATE)
        if "given_detections" in sample:
            detections, info = given_detections(sample)
        else:
            frame = self.prepare(stream, image.permute(1, 2, 0).cpu().numpy(), elapsed)
            detections, info = self.detect([frame])[0], frame.info
        if "first_frame_instances" in sample:
            first = sample.first_frame_instances
            return self.start(stream, first.bboxes, first.instances_ids, detections, info)
        return self.associate(stream, detections, info)


def frame_info(sample: DetDataSample) -> FrameInfo:
    """The facts of a dataset's frame, at its size after any augmentation."""
    height, width = sample.get("img_shape", sample.get("ori_shape"))[:2]
    elapsed = 1 / sample.get("frame_rate", DEFAULT_FRAME_RATE)
    return FrameInfo((width, height), elapsed, sample.get("camera_shift"))


def given_detections(sample: DetDataSample) -> tuple[Detections, FrameInfo]:
    """The detections that a sample brings in place of pixels: public, cached or simulated."""
    given = sample.given_detections
    return Detections(given.bboxes, given.scores, given.get("features")), frame_info(sample)


def _features_at(boxes: Tensor, found: Detections) -> Tensor | None:
    if found.features is None:
        return None
    # Column 0 stands for no detection: it has zeros for features, and wins if nothing overlaps.
    overlaps = F.pad(bbox_overlaps(boxes, found.boxes.to(boxes)), (1, 0), value=1e-6)
    return F.pad(found.features, (0, 0, 1, 0))[overlaps.nan_to_num().argmax(1)]


def _usable(stream: Stream, detections: Detections) -> Tensor:
    """Which boxes are finite and have an area, (N,) bool."""
    boxes, scores = (t.float().numpy(force=True) for t in (detections.boxes, detections.scores))
    with np.errstate(all="ignore"):
        usable = (boxes[:, 2:] > boxes[:, :2]).all(1) & np.isfinite((boxes**2).sum(1) + scores)
    if not (stream.warned_of_bad_boxes or usable.all()):
        stream.warned_of_bad_boxes = True
        warnings.warn("skipping boxes that have no area or are not finite", stacklevel=3)
    return torch.from_numpy(usable)
