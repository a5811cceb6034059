"""Trains the default tracker on given detections, with no detector."""

_base_ = ["../default_runtime.py", "../trackers/default.py"]

model = dict(type="ContextAwareMOT", tracker=_base_.tracker)

optim_wrapper = dict(
    optimizer=dict(type="Muon", lr=1e-2, weight_decay=0.01),
    clip_grad=dict(max_norm=1.0),
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.1, by_epoch=False, end=10),
    dict(type="CosineAnnealingLR", eta_min_ratio=0.03, convert_to_iter_based=True),
]
default_hooks = dict(checkpoint=dict(save_best=None))
