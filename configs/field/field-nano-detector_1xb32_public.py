"""Trains the first stage of `field-nano`. It keeps `field`'s second stage, and so its tracker."""

_base_ = "field-detector_1xb32_public.py"

model = dict(
    backbone=dict(channels=(16, 32, 32), depths=(0, 0, 1)),
    neck=dict(in_channels=(16, 32, 32)),
    samples=0,
)
load_from = "work_dirs/field-detector_1xb32_public-classifier/iter_4000.pth"  # what fits

train_dataloader = dict(dataset=dict(seed=2))
custom_hooks = [dict(type="HardNegativeMiningHook", begin=500, interval=2000)]
train_cfg = dict(max_iters=5000)
