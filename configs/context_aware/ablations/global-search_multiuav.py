"""Table 12, row 1: global search."""

_base_ = "../context-aware_deformable-detr-r50_4xb1-60e_multiuav.py"

model = dict(tracker=dict(metm=dict(search_range=None)))
