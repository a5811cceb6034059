"""Table 6: OC-SORT. Test it with the base config's checkpoint."""

_base_ = [
    "../context-aware_deformable-detr-r50_4xb1-60e_aumot.py",
    "../../_base_/trackers/baselines.py",
]

model = dict(tracker=dict(_delete_=True, **_base_.ocsort))
