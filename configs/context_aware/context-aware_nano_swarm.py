"""The shipped `nano` model. docs/model_card.md says how its weights are made.

Training this config fits the tracker to the frozen, shipped detector on Track 3's videos.
"""

_base_ = [
    "../_base_/default_runtime.py",
    "../_base_/datasets/multiuav.py",
    "../_base_/models/nano.py",
    "../_base_/trackers/default.py",
]

model = dict(tracker=_base_.tracker, detector_checkpoint="nano", freeze_detector=True)

train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=4)
val_cfg = dict(type="ValLoop")
test_cfg = dict(type="TestLoop")
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=3e-3), clip_grad=dict(max_norm=1.0))
param_scheduler = dict(type="CosineAnnealingLR", eta_min_ratio=0.03, convert_to_iter_based=True)
