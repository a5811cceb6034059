"""The shipped `field-nano` model: `field` with a smaller first stage."""

_base_ = "context-aware_field_public.py"

model = dict(
    detector=dict(
        backbone=dict(channels=(16, 32, 32), depths=(0, 0, 1)), neck=dict(in_channels=(16, 32, 32))
    ),
    test_cfg=dict(calibration=(1.27, 0.43, -2.6)),
    detector_checkpoint="field-nano",
)
