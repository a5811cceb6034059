"""Table 12, row 2: a fixed radius in pixels. The paper gives none."""

_base_ = "../context-aware_deformable-detr-r50_4xb1-60e_multiuav.py"

model = dict(
    tracker=dict(metm=dict(search_range=dict(_delete_=True, type="FixedRadius", radius=50)))
)
