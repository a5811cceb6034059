"""Table 8, row 2: AID with equal weights, and no memory."""

_base_ = "../context-aware_deformable-detr-r50_4xb1-60e_aumot.py"

model = dict(
    tracker=dict(aid=dict(reliability=dict(_delete_=True, type="FixedReliability")), metm=None)
)
