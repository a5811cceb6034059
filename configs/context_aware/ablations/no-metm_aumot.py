"""Table 8, row 3: adaptive AID, and no memory."""

_base_ = "../context-aware_deformable-detr-r50_4xb1-60e_aumot.py"

model = dict(tracker=dict(metm=None))
