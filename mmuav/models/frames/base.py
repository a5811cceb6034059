"""What every front end offers, and the plain one."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

import mmcv
import numpy as np
import torch
import torch.nn.functional as F
from mmdet.registry import TASK_UTILS
from torch import Tensor

from mmuav.structures.frames import FrameInfo, PreparedFrame

State = TypeVar("State")


class FrontEnd(ABC, Generic[State]):
    """Turns frames into a detector's input.

    This is part of the model and not of a test pipeline, so that every caller gets the same
    tracks: mmdet's `inference_mot` drops most of a pipeline, and a transform has no memory.
    """

    @abstractmethod
    def new_state(self) -> State:
        """The state of a video that has not begun."""

    @abstractmethod
    def prepare(self, state: State, image: np.ndarray, elapsed: float) -> PreparedFrame:
        """Prepare a uint8 frame, grey (H, W) or BGR (H, W, 3), `elapsed` seconds after the last."""

    def prepare_clip(self, clip: Tensor, elapsed: float) -> Tensor:
        """Prepare an augmented training clip, (T, 3, H, W) uint8. It may be resized."""
        return clip


@TASK_UTILS.register_module()
class ResizedFrames(FrontEnd[None]):
    """BGR frames, one at a time.

    Args:
        scale: The longest long side and the longest short side. Frames are resized to fit them,
            keeping their shape. None leaves them as they are.
    """

    def __init__(self, scale: tuple[int, int] | None = None) -> None:
        self.scale = scale

    def new_state(self) -> None:
        return None

    def prepare(self, state: None, image: np.ndarray, elapsed: float) -> PreparedFrame:
        height, width = image.shape[:2]
        if self.scale is not None:
            image = mmcv.imrescale(image, tuple(self.scale))
        if image.ndim == 2:
            image = mmcv.gray2bgr(image)
        scale = (image.shape[1] / width, image.shape[0] / height)
        return PreparedFrame(image, scale, FrameInfo((width, height), elapsed))

    def prepare_clip(self, clip: Tensor, elapsed: float) -> Tensor:
        if self.scale is None:
            return clip
        size = mmcv.rescale_size((clip.shape[3], clip.shape[2]), tuple(self.scale))[::-1]
        resized = (F.interpolate(frame[None].float(), size, mode="bilinear") for frame in clip)
        return torch.cat([frame.round().byte() for frame in resized])
