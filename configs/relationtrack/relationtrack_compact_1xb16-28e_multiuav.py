"""A RelationTrack for thermal drones that trains in minutes on one processor core."""

_base_ = [
    "../_base_/models/relationtrack_dla34.py",
    "../_base_/datasets/multiuav.py",
    "../_base_/default_runtime.py",
]

model = dict(
    front_end=dict(scale=None),
    backbone=dict(
        _delete_=True, type="CompactNet", in_channels=3, channels=(16, 32, 64), depths=(1, 1, 1)
    ),
    neck=dict(
        channels=32,
        neck=dict(_delete_=True, type="TopDownNeck", in_channels=(16, 32, 64), out_channels=32),
    ),
    # A pixel of size decides a drone's overlap, so Eq. 14 keeps its full weight.
    bbox_head=dict(in_channels=32, feat_channels=16, loss_wh=dict(loss_weight=2.0)),
    reid_head=dict(in_channels=32, hidden_channels=64, embedding_channels=32),
)

train_pipeline = [
    dict(type="RandomClipCrop", size=(160, 160), on_target=0.8, clip_boxes=False),
    dict(type="RandomClipResize", ratio_range=(0.8, 1.25)),
    dict(type="RandomClipCrop", size=(128, 128), clip_boxes=False),
    dict(type="RandomClipFlip"),
    dict(type="RandomClipIntensity"),
    dict(type="PackClip"),
]
video = dict(
    type="MultiUAVDataset", data_root=_base_.data_root, sequences=["MultiUAV-002"], split=None
)

train_dataloader = dict(
    batch_size=16,
    num_workers=0,
    dataset=dict(
        _delete_=True,
        type="DistinctIdentities",
        datasets=[dict(video, frame_range=(None, -150), keep_decoded=True)],
        pipeline=train_pipeline,
    ),
)
val_dataloader = dict(dataset=dict(video, frame_range=(-150, None)))
test_dataloader = dict(dataset=dict(video, sequences=["MultiUAV-007"]))

epochs = 28
optim_wrapper = dict(optimizer=dict(type="Adam", lr=4e-3))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, by_epoch=False, end=50),
    dict(type="CosineAnnealingLR", end=epochs, convert_to_iter_based=True),
]
train_cfg = dict(type="IdentityCountingTrainLoop", max_epochs=epochs, val_interval=epochs)
val_cfg = dict()
test_cfg = dict()
default_hooks = dict(checkpoint=dict(interval=10))
