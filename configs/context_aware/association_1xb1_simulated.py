"""The default tracker alone, trained on real flights under simulated detectors."""

_base_ = "../_base_/recipes/boxes_only.py"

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
