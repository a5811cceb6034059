"""Table 9, row 2: AID's motion pathway alone."""

_base_ = "../context-aware_deformable-detr-r50_4xb1-60e_multiuav.py"

model = dict(tracker=dict(aid=dict(appearance=False)))
