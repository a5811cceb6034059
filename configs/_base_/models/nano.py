"""The compact detector at a quarter of the arithmetic."""

_base_ = "compact.py"

model = dict(
    detector=dict(
        backbone=dict(channels=(16, 32, 32), depths=(0, 0, 1)),
        neck=dict(in_channels=(16, 32, 32)),
    )
)
