"""What every tracker offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, TypeVar

from mmengine.model import BaseModule
from torch import Tensor

from mmuav.errors import InputError
from mmuav.structures.detections import Detections, LabelledFrame
from mmuav.structures.frames import FrameInfo
from mmuav.structures.tracks import DormantTracks, Tracks

State = TypeVar("State")


class OnlineTracker(BaseModule, ABC, Generic[State]):
    """Holds weights and settings only. A video's state is an object that the caller keeps."""

    @property
    def reads_features(self) -> bool:
        """Whether the detector's features can change the tracks."""
        return True

    @abstractmethod
    def new_state(self) -> State:
        """The state of a video that has not begun."""

    @abstractmethod
    def step(self, state: State, detections: Detections, info: FrameInfo) -> Tracks:
        """Advance `state` by one frame. Boxes are finite and have an area."""

    def start(self, state: State, given: Detections, ids: Tensor, info: FrameInfo) -> Tracks:
        """In place of the first `step`: begin with known targets, under the given (N,) ids."""
        raise InputError(f"{type(self).__name__} cannot start from given boxes")

    def dormant(self, state: State) -> DormantTracks:
        """The tracks that are remembered but were not reported in the last frame."""
        raise InputError(f"{type(self).__name__} does not predict its dormant tracks")

    def loss(self, clip: Sequence[LabelledFrame]) -> dict[str, Tensor]:
        """Named losses for one clip; none for a tracker that does not learn."""
        return {}
