"""Table 10, row 2: an IoU gate. The paper gives no threshold."""

_base_ = "../context-aware_deformable-detr-r50_4xb1-60e_multiuav.py"

model = dict(tracker=dict(metm=dict(gate=dict(_delete_=True, type="IoUGate", threshold=0.1))))
