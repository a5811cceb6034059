"""A RelationTrack for thermal drones that trains in minutes on one processor core."""

_base_ = [
    "../_base_/models/relationtrack_dla34.py",
    "../_base_/datasets/multiuav.py",
    "../_base_/default_runtime.py",
]

model = dict(
    front_end=dict(scale=None),
    data_preprocessor=dict(mean=[128], std=[64], bgr_to_rgb=False, pad_size_divisor=16),
    backbone=dict(
        _delete_=True, type="CompactNet", in_channels=3, channels=(16, 32, 64), depths=(1, 1, 1)
    ),
    neck=dict(
        channels=32,
        neck=dict(_delete_=True, type="TopDownNeck", in_channels=(16, 32, 64), out_channels=32),
    ),
    bbox_head=dict(
        in_channels=32,
        feat_channels=16,
        loss_wh=dict(loss_weight=0.4),
        loss_offset=dict(loss_weight=1.0),
    ),
    reid_head=dict(in_channels=32),
)

# Drones of one model differ only in size, brightness, pose and neighbours: flips and rescaling
# would teach the embeddings to ignore all that tells them apart.
train_pipeline = [
    dict(type="RandomClipCrop", size=(128, 128), on_target=0.9, clip_boxes=False),
    dict(type="RandomClipIntensity", brightness=0.03, contrast=(0.95, 1.05), gamma=(1, 1)),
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
optim_wrapper = dict(optimizer=dict(type="Adam", lr=8e-3))
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, by_epoch=False, end=50),
    dict(type="CosineAnnealingLR", end=epochs, convert_to_iter_based=True),
]
train_cfg = dict(type="IdentityCountingTrainLoop", max_epochs=epochs, val_interval=epochs)
val_cfg = dict()
test_cfg = dict()
default_hooks = dict(checkpoint=dict(interval=10))
