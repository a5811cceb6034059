"""The configs that put RelationTrack's neck under the context-aware tracker."""

import pytest
import torch
from mmdet.registry import DATASETS, MODELS
from mmengine.config import Config
from mmengine.dataset import pseudo_collate
from mmengine.registry import init_default_scope
from mmengine.runner import set_random_seed

from mmuav.apis import Tracker
from mmuav.shipped import CONFIGS

JOINED = {
    "compact": "context-aware_compact-relation_1xb1-4e_multiuav.py",
    "rtmdet": "context-aware_rtmdet-tiny-relation_4xb1-60e_multiuav.py",
}


@pytest.fixture(params=JOINED.values(), ids=JOINED)
def config(request):
    init_default_scope("mmdet")
    set_random_seed(0)
    config = Config.fromfile(CONFIGS / "relationtrack" / request.param)
    config.model.detector_checkpoint = None
    return config


def test_the_tracking_loss_reaches_both_halves_of_the_neck_and_the_model_tracks(
    config, multiuav_root
):
    # An untrained detector must report something, and the tracker must believe it.
    config.model.detector.test_cfg.update(score_thr=0.0, max_per_img=500)
    config.model.tracker.update(min_score=0.0, report=dict(min_presence=0.0))
    config.model.tracker.idl.init_threshold = 0.0
    if "scale" in config.model.front_end:
        config.model.front_end.scale = None
    model = MODELS.build(config.model)
    model.init_weights()
    for sides in getattr(model.detector.bbox_head, "rtm_reg", ()):
        torch.nn.init.constant_(sides.bias, 0.6)  # RTMDet's boxes would start with no size
    data = dict(data_root=multiuav_root, sequences=["MultiUAV-003"], split=None)
    clips = DATASETS.build(dict(config.train_dataloader.dataset, clip_length=2, **data))
    losses = model(**pseudo_collate([clips[0]]), mode="loss")
    assert model.parse_losses(losses)[0].isfinite()
    losses["loss_aid"].backward()
    neck = model.detector.neck
    assert neck.gcd.to_identity[-1].weight.grad.any()
    assert neck.gte.offsets.weight.grad.any()

    model.detector.bbox_head.test_cfg["max_per_img"] = 1
    tracker, image = Tracker(model.eval()), clips.sequences[0].image(1)
    assert [tracker.update(image).ids.tolist() for _ in range(3)] == [[1]] * 3


def test_a_detector_trained_without_the_neck_detects_the_same_with_it(config, tmp_path):
    own_neck = config.model.detector.neck.neck
    plain = MODELS.build(dict(config.model.detector, neck=own_neck)).eval()
    torch.save(plain.state_dict(), tmp_path / "plain.pth")
    joined = MODELS.build(dict(config.model, detector_checkpoint=str(tmp_path / "plain.pth")))
    joined.init_weights()
    images = torch.randn(1, next(plain.parameters()).shape[1], 32, 32)
    torch.testing.assert_close(joined.detector.eval()(images), plain(images), rtol=0, atol=0)
