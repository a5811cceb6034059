"""Table 11, row 2: a hard cut-off at 30 frames."""

_base_ = "../context-aware_deformable-detr-r50_4xb1-60e_multiuav.py"

model = dict(
    tracker=dict(metm=dict(decay=dict(_delete_=True, type="CutOffDecay", horizon=30 / 25)))
)
