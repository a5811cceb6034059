"""The first stage of the `field` detector's training, from random weights."""

_base_ = [
    "../_base_/default_runtime.py",
    "../_base_/datasets/field_footage.py",
    "../_base_/models/field_cascade.py",
]

model = _base_.detector

footage = _base_.footage
train_dataloader = dict(
    batch_size=1,  # an item is a whole batch
    num_workers=1,
    collate_fn=dict(type="default_collate"),
    sampler=dict(type="InfiniteSampler", shuffle=False),
    dataset=dict(
        type="FieldCrops",
        lags=_base_.lags,
        sources=dict(
            swarm=dict(footage=footage.swarm, weight=0.15, zoom=(0.25, 1.3), untouched=0.45),
            turret=dict(footage=footage.turret, weight=0.15, zoom=(0.35, 1.5)),
            thermal=dict(footage=footage.thermal, weight=0.23, zoom=(0.7, 1.6), untouched=0.35),
            daylight=dict(footage=footage.daylight, weight=0.13),
            points=dict(footage=footage.points, weight=0.1, zoom=(0.8, 1.4), untouched=0.3),
            stills=dict(footage=footage.stills, weight=0.16, zoom=(0.4, 1.5), untouched=0.15),
            clutter=dict(footage=footage.clutter, weight=0.08, untouched=0.15),
        ),
    ),
)
custom_hooks = [dict(type="HardNegativeMiningHook", begin=1000, interval=1500)]

train_cfg = dict(type="IterBasedTrainLoop", max_iters=8000)
optim_wrapper = dict(
    type="Bfloat16OptimWrapper",
    optimizer=dict(type="Muon", lr=5e-3, weight_decay=0.03),
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=100, by_epoch=False),
    dict(type="LinearLR", start_factor=1, end_factor=0.05, begin=100, by_epoch=False),
]
log_processor = dict(by_epoch=False, window_size=200)
default_hooks = dict(
    logger=dict(interval=200), checkpoint=dict(by_epoch=False, interval=1000, save_best=None)
)
