"""Table 9, row 1: AID's appearance pathway alone."""

_base_ = "../context-aware_deformable-detr-r50_4xb1-60e_multiuav.py"

model = dict(tracker=dict(aid=dict(motion=False)))
