"""The compact detector from Track 3's training set alone, as the challenge's rules demand."""

_base_ = "compact-detector_1xb16_thermal.py"

track3 = dict(
    type="mot_footage",
    videos="data/MultiUAV/TrainVideos",
    labels="data/MultiUAV/TrainLabels",
    max_frames=100,  # 33 MB a video
)
train_dataloader = dict(dataset=dict(sources=[dict(footage=track3, untouched=0.5)]))
