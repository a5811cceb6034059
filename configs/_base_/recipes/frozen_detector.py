"""Fits the default tracker to a frozen detector, on Track 3's videos."""

_base_ = ["../default_runtime.py", "../datasets/multiuav.py", "../trackers/default.py"]

train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=4)
val_cfg = dict(type="ValLoop")
test_cfg = dict(type="TestLoop")
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=3e-3), clip_grad=dict(max_norm=1.0))
param_scheduler = dict(type="CosineAnnealingLR", eta_min_ratio=0.03, convert_to_iter_based=True)
