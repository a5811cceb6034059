"""The compact setting of RelationTrack's tables. Like the paper, it trains on whole frames.

In a small crop, GCD's global context is one drone's own neighbourhood, and so helps to name it. In
a whole frame, as in tracking, all drones share one context.
"""

_base_ = "relationtrack_compact_1xb16-28e_multiuav.py"

train_pipeline = _base_.train_pipeline
train_pipeline[0].update(size=(608, 480))  # which only shifts the frame
train_dataloader = dict(batch_size=1, dataset=dict(pipeline=train_pipeline))
val_dataloader = val_evaluator = val_cfg = None

epochs = 2
optim_wrapper = dict(type="Bfloat16OptimWrapper")
param_scheduler = _base_.param_scheduler
param_scheduler[1].update(end=epochs)
train_cfg = dict(max_epochs=epochs)
default_hooks = dict(checkpoint=dict(interval=1, save_best=None, rule=None))
