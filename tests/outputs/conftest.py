import numpy as np
import pytest

from mmuav.io.frames import Frame
from mmuav.structures.frames import FrameInfo
from mmuav.structures.tracks import Candidates, TrackedFrame, Tracks

TARGET = dict(x=100, y=50, score=0.9, velocity=(0, 0), seen=True, kind="drone", background=(0, 0))


@pytest.fixture
def tracked():
    """Makes a 200x100 frame at 10 a second, from what differs from `TARGET` for each id.

    Boxes are 10x6. `dormant` ids are remembered, but not reported.
    """

    def make(number, targets, dormant=(), image=None):
        rows = [TARGET | target for target in targets.values()]

        def column(name):
            return np.array([row[name] for row in rows])

        centres = np.column_stack([column("x"), column("y")])
        velocities = column("velocity").reshape(-1, 2)
        tracks = Tracks(
            np.array(list(targets), np.int64),
            np.hstack([centres - (5, 3), centres + np.array([5, 3])]).astype(np.float32),
            column("score"),
            velocities,
            column("seen").astype(bool),
            column("kind").astype(str),
            np.full(len(rows), 0.75),
            velocities - column("background").reshape(-1, 2),
        )
        live_ids = np.array([*targets, *dormant], np.int64)
        frame, info = Frame.at_rate(number, 10, image), FrameInfo((200, 100), 0.1)
        return TrackedFrame(frame, tracks, info, live_ids, Candidates.among(tracks))

    return make
