"""Table 11, row 3: linear decay over 30 frames."""

_base_ = "../context-aware_deformable-detr-r50_4xb1-60e_multiuav.py"

model = dict(
    tracker=dict(metm=dict(decay=dict(_delete_=True, type="LinearDecay", horizon=30 / 25)))
)
