"""Table 10, row 3: a fixed distance in pixels. The paper gives none."""

_base_ = "../context-aware_deformable-detr-r50_4xb1-60e_multiuav.py"

model = dict(tracker=dict(metm=dict(gate=dict(_delete_=True, type="FixedRadius", radius=50))))
