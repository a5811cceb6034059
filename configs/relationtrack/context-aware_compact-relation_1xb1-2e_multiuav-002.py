"""The compact setting of the neck's table: it trains on MultiUAV-002 and tests on MultiUAV-007."""

_base_ = "context-aware_compact-relation_1xb1-4e_multiuav.py"

train_dataloader = dict(
    num_workers=0,
    dataset=dict(
        sequences=["MultiUAV-002"], split=None, frame_range=(None, -150), keep_decoded=True
    ),
)
val_dataloader = val_evaluator = val_cfg = None
test_dataloader = dict(dataset=dict(sequences=["MultiUAV-007"], split=None))

train_cfg = dict(max_epochs=2)
default_hooks = dict(logger=dict(interval=20), checkpoint=dict(save_best=None, rule=None))
