"""Table 7, row 4: Hungarian matching above an IoU of 0.3, with METM."""

_base_ = "../context-aware_deformable-detr-r50_4xb1-60e_multiuav.py"

model = dict(tracker=dict(aid=None, idl=dict(match_threshold=0.3)))
