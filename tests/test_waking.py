"""The identity paper's recipe, once trained, gives a hidden drone its id back through METM."""

import numpy as np
import pytest
import torch
from mmdet.registry import MODELS
from mmengine import Config

from mmuav import config_file
from mmuav.structures.detections import Detections, LabelledFrame
from mmuav.structures.frames import FrameInfo

INFO = FrameInfo((640, 512), 0.04)
DRONES, HIDDEN = 12, range(5, 15)


def flight(seed, length):
    """Detections of drones that look alike and fly straight in a close grid, a row a drone."""
    random = np.random.default_rng(seed)
    starts = random.uniform(100, 300, 2) + 30 * np.stack(np.divmod(np.arange(DRONES), 4), 1)
    velocities = random.uniform(-2, 2, 2) + random.normal(0, 0.1, (DRONES, 2))
    frames = []
    for number in range(length):
        corners = starts + number * velocities + random.normal(0, 0.03, (DRONES, 2))
        columns = np.hstack([corners, corners + 16]), np.full(DRONES, 0.9), np.ones((DRONES, 16))
        frames.append(Detections(*(column.astype(np.float32) for column in columns)))
    return frames


@pytest.fixture(scope="module")
def settings():
    return Config.fromfile(config_file("context-aware_compact-frozen_1xb1_multiuav")).model.tracker


@pytest.fixture(scope="module")
def trained(settings):
    torch.manual_seed(0)
    tracker, ids = MODELS.build(settings), torch.arange(DRONES)
    optimiser = torch.optim.AdamW(tracker.parameters(), lr=5e-3)
    for seed in range(40):
        clip = [
            Detections(*map(torch.from_numpy, (found.boxes, found.scores, found.features)))
            for found in flight(seed, length=8)
        ]
        losses = tracker.loss([LabelledFrame(found, ids, found.boxes, ids, INFO) for found in clip])
        optimiser.zero_grad()
        sum(losses.values()).backward()
        optimiser.step()
    return tracker.eval()


def ids_before_and_after_hiding(tracker, drone):
    state, ids = tracker.new_state(), []
    for number, found in enumerate(flight(seed=99, length=HIDDEN.stop + 2)):
        visible = (np.arange(DRONES) != drone) | (number not in HIDDEN)
        tracks = tracker.step(state, found[visible], INFO)
        ids.append(tracks.ids[np.abs(tracks.boxes - found.boxes[drone]).max(1) < 1].tolist())
    return ids[HIDDEN.start - 1], ids[-1]


@pytest.mark.parametrize("drone", [0, 5])
def test_a_hidden_drone_gets_its_id_back_through_metm_and_not_without(trained, settings, drone):
    before, after = ids_before_and_after_hiding(trained, drone)
    assert len(before) == 1 and after == before

    without = MODELS.build(dict(settings, metm=None)).eval()
    without.load_state_dict(trained.state_dict(), strict=False)
    assert ids_before_and_after_hiding(without, drone) == (before, [DRONES + 1])
