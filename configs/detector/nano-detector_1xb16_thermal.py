"""Trains the nano detector, as the compact one is trained."""

_base_ = "compact-detector_1xb16_thermal.py"

model = dict(
    backbone=dict(channels=(16, 32, 32), depths=(0, 0, 1)), neck=dict(in_channels=(16, 32, 32))
)
optim_wrapper = dict(optimizer=dict(lr=6e-3))
