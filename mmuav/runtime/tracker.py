"""What every tracker offers."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np

from mmuav.errors import InputError
from mmuav.structures.detections import Detections
from mmuav.structures.frames import FrameInfo
from mmuav.structures.settings import StreamSettings
from mmuav.structures.tracks import Candidates, DormantTracks, TrackedFrame, Tracks

if TYPE_CHECKING:
    from mmuav.io.frames import Frame

State = TypeVar("State")


class BoxTracker(ABC, Generic[State]):
    """Holds weights and settings only. A video's state is an object that the caller keeps."""

    @abstractmethod
    def new_state(self) -> State:
        """The state of a video that has not begun."""

    def configure(self, state: State, settings: StreamSettings) -> None:
        """Give a new state its stream's settings. The model applies the mask in any case."""
        if settings.sensitivity != StreamSettings.sensitivity:
            raise InputError(f"{type(self).__name__} has no sensitivity; set its own thresholds")

    @abstractmethod
    def step(self, state: State, detections: Detections, info: FrameInfo) -> Tracks:
        """Advance `state` by one frame. Boxes are finite and have an area."""

    def calibrate(
        self, state: State, given: Detections, found: Detections, info: FrameInfo
    ) -> Detections:
        """Before `start`: the given boxes as the detector, which `found` these, would draw them."""
        return given

    def start(self, state: State, given: Detections, ids: np.ndarray, info: FrameInfo) -> Tracks:
        """In place of the first `step`: begin with known targets, under the given (N,) ids."""
        raise InputError(f"{type(self).__name__} cannot start from given boxes")

    def dormant(self, state: State) -> DormantTracks:
        """The tracks that are remembered but were not reported in the last frame."""
        raise InputError(f"{type(self).__name__} does not predict its dormant tracks")

    def live_ids(self, state: State) -> np.ndarray:
        """The ids that are remembered and may be reported again. It may hold unreported ones."""
        return np.zeros(0, np.int64)

    def review(self, state: State, frame: "Frame", tracks: Tracks, info: FrameInfo) -> TrackedFrame:
        """All that is known of the frame for which `step` or `start` has just given `tracks`."""
        live_ids = np.union1d(tracks.ids, self.live_ids(state))
        return TrackedFrame(frame, tracks, info, live_ids, Candidates.among(tracks))
