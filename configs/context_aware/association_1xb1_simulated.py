"""The default tracker alone, trained on real flights under simulated detectors."""

_base_ = ["../_base_/default_runtime.py", "../_base_/trackers/default.py"]

model = dict(type="ContextAwareMOT", tracker=_base_.tracker)

train_dataloader = dict(
    batch_size=1,
    sampler=dict(type="DefaultSampler"),
    dataset=dict(
        type="SimulatedDetectionClips",
        data_root="data",
        # The last 150 frames of 002 are for validation.
        swarms=[
            ("MultiUAV/TrainLabels/MultiUAV-002.txt", 600),
            ("MultiUAV/TrainLabels/MultiUAV-004.txt", None),
        ],
        lone_drones="trajectories/CST/*.txt",
        length=300,
    ),
)
train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=4)
optim_wrapper = dict(
    optimizer=dict(type="OrthogonalMomentum", lr=1e-2, weight_decay=0.01),
    clip_grad=dict(max_norm=1.0),
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.1, by_epoch=False, end=10),
    dict(type="CosineAnnealingLR", eta_min_ratio=0.03, convert_to_iter_based=True),
]
default_hooks = dict(checkpoint=dict(save_best=None))
