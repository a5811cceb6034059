"""Table 11, row 1: a fixed weight of 1."""

_base_ = "../context-aware_deformable-detr-r50_4xb1-60e_multiuav.py"

model = dict(tracker=dict(metm=dict(decay=dict(rate=0))))
