"""What every tracker of the plugin offers."""

from collections.abc import Sequence

from mmengine.model import BaseModule
from torch import Tensor

from mmuav.runtime.tracker import BoxTracker, State
from mmuav.structures.detections import LabelledFrame


class OnlineTracker(BaseModule, BoxTracker[State]):
    """A `BoxTracker` that can hold weights and learn."""

    @property
    def reads_features(self) -> bool:
        """Whether the detector's features can change the tracks."""
        return True

    def loss(self, clip: Sequence[LabelledFrame]) -> dict[str, Tensor]:
        """Named losses for one clip; none for a tracker that does not learn."""
        return {}
