"""Other people's trackers, from Roboflow's `trackers`, to run on the same boxes as ours."""

from collections.abc import Mapping
from inspect import signature
from typing import Any

import numpy as np

from mmuav.errors import InputError

PEERS = {
    "ByteTrack": "ByteTrackTracker",
    "C-BIoU": "CBIoUTracker",
    "BoT-SORT": "BoTSORTTracker",
    "OC-SORT": "OCSORTTracker",
}
# Without --no-deps, pip would replace numpy 1 and add a second OpenCV. They run on what is there.
INSTALL = "pip install --no-deps trackers supervision pydeprecate defusedxml"


class Peer:
    """One video's tracker.

    Args:
        name: One of `PEERS`.
        frame_rate: Frames a second.
        settings: Arguments of its class, in place of the defaults.
    """

    def __init__(
        self, name: str, frame_rate: float, settings: Mapping[str, Any] | None = None
    ) -> None:
        self._tracker = tracker_class(name)(frame_rate=frame_rate, **(settings or {}))
        self._follows_camera = name == "BoT-SORT"

    def update(
        self, boxes: np.ndarray, scores: np.ndarray, image: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The confirmed tracks' ids from 1, (K,), and corners, (K, 4).

        Args:
            boxes: The frame's detections as corners, (N, 4).
            scores: Their confidences, (N,).
            image: The BGR frame. Only BoT-SORT uses it, to compensate the camera's motion.
        """
        from supervision import Detections

        found = Detections(np.asarray(boxes, float).reshape(-1, 4), confidence=np.asarray(scores))
        tracks = self._tracker.update(found, image if self._follows_camera else None)
        confirmed = tracks.tracker_id >= 0
        return tracks.tracker_id[confirmed] + 1, tracks.xyxy[confirmed]


def peer_search_space(name: str) -> dict[str, tuple[float, float, float]]:
    """The default, lowest and highest value of each setting that its makers offer for tuning."""
    tracker = tracker_class(name)
    defaults = signature(tracker.__init__).parameters
    space = {}
    for setting, entry in tracker.search_space.items():
        low, high = entry["range"]
        if not setting.startswith("cmc_"):  # these need pixels
            whole = entry["type"] == "randint"  # which leaves out its upper end
            space[setting] = (defaults[setting].default, low, high - 1 if whole else high)
    return space


def tracker_class(name: str) -> Any:
    """The class in `trackers` of one of `PEERS`."""
    if name not in PEERS:
        raise InputError(f"no peer is called {name}; there are {', '.join(PEERS)}")
    try:
        import trackers
    except ImportError as error:
        raise InputError(f"{name} needs {error.name}: {INSTALL}") from error
    return getattr(trackers, PEERS[name])
