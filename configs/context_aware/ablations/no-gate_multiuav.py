"""Table 10, row 1: no filtering."""

_base_ = "../context-aware_deformable-detr-r50_4xb1-60e_multiuav.py"

model = dict(tracker=dict(metm=dict(gate=None)))
