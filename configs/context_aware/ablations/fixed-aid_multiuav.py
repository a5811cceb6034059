"""Table 7, row 5, and Table 9, row 3: AID with equal weights, with METM."""

_base_ = "../context-aware_deformable-detr-r50_4xb1-60e_multiuav.py"

model = dict(tracker=dict(aid=dict(reliability=dict(_delete_=True, type="FixedReliability"))))
