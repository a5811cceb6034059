import numpy as np
import pytest

from mmuav.simulation.detector_errors import simulate_detections
from mmuav.simulation.flight import swarm_paths
from mmuav.simulation.real_paths import draw_scenario
from mmuav.structures.detections import CLUTTER


@pytest.mark.parametrize("seed", range(4))
def test_any_scenario_gives_valid_boxes_near_their_visible_targets(seed):
    rng = np.random.default_rng(seed)
    centres = swarm_paths(rng, 12, 300, (640, 512), 25)
    swarm = np.concatenate([centres, np.full(centres.shape, 16.0)], 2)
    for _ in range(25):
        scenario = draw_scenario(rng, [swarm], [swarm[:, :1]], 30)
        found, targets = simulate_detections(rng, scenario)
        boxes = found[~np.isnan(found).any(2)]
        assert np.isfinite(boxes).all() and (boxes[:, 2:] > 0).all() and (boxes[:, 4] < 1).all()
        hits, flight = found[:, targets != CLUTTER], scenario.flight
        seen = ~np.isnan(hits[..., 0])
        assert not np.isnan(flight[seen]).any()
        assert not seen.any() or np.median(np.abs(hits[seen, :2] - flight[seen, :2])) < 2
