import numpy as np
import pytest

from mmuav.apis import Tracker, load_model
from mmuav.deploy.association import export_association, fast_torch, use_exported


def tracks_of(model):
    """A noisy swarm with misses, empty frames and a jerk."""
    rng, tracker, results = np.random.default_rng(0), Tracker(model), []
    starts, velocities = rng.uniform(100, 400, (15, 2)), rng.normal(0, 1, (15, 2))
    for t in range(50):
        corners = starts + t * velocities + 15 * (t > 20) + rng.normal(0, 0.4, (15, 2))
        corners = corners[rng.random(15) > (1 if t in (0, 30, 31) else 0.1)]
        boxes, scores = np.hstack([corners, corners + 9]), rng.uniform(0.5, 1, len(corners))
        results.append(tracker.update_boxes(boxes, scores, frame_size=(640, 512)))
    return results


@pytest.mark.parametrize("runtime", ["torchscript", "onnxruntime"])
def test_fast_stages_give_the_same_tracks_to_a_hundredth_of_a_pixel(runtime, tmp_path):
    model = load_model()
    model.tracker.exported = None
    expected = tracks_of(model)
    if runtime == "torchscript":
        fast_torch(model.tracker)
    else:
        pytest.importorskip("onnxruntime")
        export_association(model.tracker, tmp_path)
        use_exported(model.tracker, tmp_path)
    assert model.tracker.exported is not None
    assert len(expected[-1]) >= 13
    for plain, fast in zip(expected, tracks_of(model), strict=True):
        assert fast.ids.tolist() == plain.ids.tolist()
        np.testing.assert_allclose(fast.boxes, plain.boxes, atol=0.01)
