"""The identity modules really learn, and from the scores that they are used with."""

from pathlib import Path

import numpy as np
import pytest
import torch
from mmdet.registry import MODELS
from mmengine import Config

from mmuav.models.graphs import detections_to_host
from mmuav.models.trackers.teacher_forcing import follow_truth, hide_spans
from mmuav.structures.detections import CLUTTER, Detections, LabelledFrame
from mmuav.structures.frames import FrameInfo

RECIPES = Path(__file__).parents[3] / "configs" / "_base_" / "trackers"
INFO = FrameInfo((640, 512), 0.04)


def build(recipe, **changes):
    config = Config.fromfile(RECIPES / f"{recipe}.py")
    changes = {"channels": 8, "embedding.feature_channels": 8} | changes
    config.merge_from_dict({f"tracker.{key}": value for key, value in changes.items()})
    torch.manual_seed(0)
    return MODELS.build(config.tracker)


def labelled_clip(spacing=12.0, targets=4, length=10):
    """Targets side by side, of which the first is hidden in frames 4 and 5."""
    torch.manual_seed(1)
    looks, clip = torch.randn(targets, 8), []
    for t in range(length):
        ids = torch.arange(targets)[1 if t in (4, 5) else 0 :]
        corners = torch.stack([100.0 + t + 0 * ids, 100 + spacing * ids], 1)
        truth = torch.cat([corners, corners + 10], 1)
        boxes = truth + 0.1 * torch.randn(truth.shape)
        found = Detections(boxes, 0.9 + 0.01 * ids, looks[ids].requires_grad_())
        clip.append(LabelledFrame(found, ids, truth, ids, INFO))
    return clip


@pytest.mark.parametrize("recipe", ["paper", "default"])
@pytest.mark.parametrize(
    ("loss", "parameters"),
    [
        (
            "loss_aid",
            ["dictionary", "query_key_value.weight", "positions", "reliability.mlp.0.weight"],
        ),
        ("loss_metm", ["dictionary", "query_key_value.weight", "eta"]),
    ],
)
def test_each_loss_reaches_its_weights_and_the_detector_features(recipe, loss, parameters):
    tracker, clip = build(recipe, **{"train_cfg.hide_share": 0}), labelled_clip(spacing=1.0)
    tracker.loss(clip)[loss].backward()
    for suffix in parameters:
        (gradient,) = (p.grad for name, p in tracker.named_parameters() if name.endswith(suffix))
        assert gradient.abs().sum() > 0, suffix
    assert clip[6].detections.features.grad.abs().sum() > 0


@pytest.mark.parametrize("recipe", ["paper", "default"])
@pytest.mark.parametrize("content", ["nothing", "clutter", "one frame"])
def test_a_clip_with_nothing_to_learn_gives_finite_gradients_to_every_weight(recipe, content):
    tracker, clip = build(recipe), labelled_clip(targets=0 if content == "nothing" else 3)
    for frame in clip if content == "clutter" else []:
        frame.identities = torch.full_like(frame.identities, CLUTTER)
        frame.true_boxes, frame.true_identities = frame.true_boxes[:0], frame.true_identities[:0]
    sum(tracker.loss(clip[:1] if content == "one frame" else clip).values()).backward()
    assert all(parameter.grad.isfinite().all() for parameter in tracker.parameters())


@pytest.mark.parametrize("recipe", ["paper", "default"])
def test_training_and_tracking_score_a_clip_alike(recipe, monkeypatch):
    tracker, clip = build(recipe, **{"encoder.num_tokens": 1}), labelled_clip(spacing=15.0)
    taught = [frame.scored for frame in follow_truth(tracker.train(), clip)]

    used, decisions, state = [], tracker.associator.decisions, tracker.new_state()
    match = decisions.match
    monkeypatch.setattr(decisions, "match", lambda *args: used.append(args) or match(*args))
    for found in detections_to_host([frame.detections for frame in clip]):
        tracker.eval().step(state, found, INFO)
    assert len(taught[-1].log_scores) >= 10
    for training, (pairs, log_scores, _) in zip(taught, used, strict=True):
        np.testing.assert_array_equal(training.pairs, pairs)
        np.testing.assert_allclose(training.log_scores.detach(), log_scores, rtol=1e-5, atol=1e-5)


def test_tokens_are_dealt_anew_for_each_clip():
    tracker, clip = build("paper"), labelled_clip(length=2)
    used = set()
    for _ in range(5):
        tracker.zero_grad()
        tracker.loss(clip)["loss_aid"].backward()
        touched = tracker.network.encoder.dictionary.grad[:-1].any(1).nonzero()[:, 0].tolist()
        assert len(touched) == 4
        used.add(tuple(touched))
    assert len(used) == 5


def test_hidden_targets_leave_detections_and_truth_alike_and_come_back():
    clip = labelled_clip()
    hidden = hide_spans(clip, share=1.0)
    assert all(frame.identities.equal(frame.true_identities) for frame in hidden)
    assert len(hidden[0].detections) == len(hidden[-1].detections) == 4
    assert all(any(n not in frame.identities for frame in hidden) for n in (1, 2, 3))
