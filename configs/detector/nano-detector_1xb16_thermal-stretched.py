"""The nano detector's second stage: more of Track 3's boxes, stretched, and drones that overlap."""

_base_ = "nano-detector_1xb16_thermal.py"

load_from = "work_dirs/nano-detector_1xb16_thermal/iter_20000.pth"

sources = _base_.train_dataloader.dataset.sources
sources[0].update(weight=0.45, stretch=0.12)
train_dataloader = dict(dataset=dict(sources=sources, disguised=0.2, spacing=0.35, seed=1))
optim_wrapper = dict(optimizer=dict(lr=3e-3))
