"""The second stage of the `field` detector's training."""

_base_ = "field-detector_1xb32_public.py"

load_from = "work_dirs/field-detector_1xb32_public/iter_8000.pth"

train_dataloader = dict(dataset=dict(seed=1))
custom_hooks = [dict(type="HardNegativeMiningHook", interval=2700)]
train_cfg = dict(max_iters=16000)
optim_wrapper = dict(optimizer=dict(lr=3.5e-3))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=100, by_epoch=False),
    dict(type="LinearLR", start_factor=1, end_factor=0.01, begin=100, by_epoch=False),
]
