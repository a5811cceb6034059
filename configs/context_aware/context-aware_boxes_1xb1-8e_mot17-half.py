"""The default tracker on pedestrians, from the boxes in `det/det.txt` alone.

It trains on each video's first half. Nothing validates, as the second halves are the test.
"""

_base_ = [
    "../_base_/default_runtime.py",
    "../_base_/datasets/mot_challenge.py",
    "../_base_/trackers/default.py",
]

model = dict(type="ContextAwareMOT", tracker=_base_.tracker)
# People hide behind each other, and MOT17 labels them meanwhile.
model["tracker"].merge(
    dict(idl=dict(init_threshold=0.7), metm=dict(max_dormancy=2.5), report=dict(max_coast=1.0))
)

train_dataloader = dict(
    num_workers=0,
    dataset=dict(
        detections=True,
        clip_length=50,
        frame_steps=(1, 1, 2),
        pipeline=[
            dict(type="RandomClipResize", ratio_range=(0.6, 1.4)),
            dict(type="RandomClipFlip"),
            dict(type="RandomDetectionErrors"),
            dict(type="PackClip"),
        ],
    ),
)
val_dataloader = val_evaluator = None
test_dataloader = dict(dataset=dict(detections=True))

train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=8)
test_cfg = dict(type="TestLoop")
optim_wrapper = dict(
    optimizer=dict(type="OrthogonalMomentum", lr=1e-2, weight_decay=0.01),
    clip_grad=dict(max_norm=1.0),
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.1, by_epoch=False, end=10),
    dict(type="CosineAnnealingLR", eta_min_ratio=0.03, convert_to_iter_based=True),
]
default_hooks = dict(checkpoint=dict(save_best=None))
