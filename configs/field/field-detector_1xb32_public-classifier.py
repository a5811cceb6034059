"""The last stage of the `field` detector's training: its classifier learns featureless drones."""

_base_ = "field-detector_1xb32_public.py"

model = dict(freeze_proposer=True, samples=160)
load_from = "work_dirs/field-detector_1xb32_public-longer/iter_16000.pth"

train_dataloader = dict(dataset=dict(seed=3, featureless=0.3))
custom_hooks = [dict(type="HardNegativeMiningHook", interval=2000, frames=350)]
train_cfg = dict(max_iters=4000)
optim_wrapper = dict(optimizer=dict(lr=7e-4))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=100, by_epoch=False),
    dict(type="LinearLR", start_factor=1, end_factor=0.02, begin=100, by_epoch=False),
]
