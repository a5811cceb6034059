"""The compact detector at a fifth of the arithmetic, with one earlier frame in place of two."""

_base_ = "compact.py"

model = dict(
    front_end=dict(lags=(0.4,)),
    detector=dict(
        backbone=dict(in_channels=3, channels=(16, 32, 32), depths=(0, 0, 1)),
        neck=dict(in_channels=(16, 32, 32), out_channels=8),
        bbox_head=dict(in_channels=8),
        test_cfg=dict(score_thr=0.2),
    ),
)
