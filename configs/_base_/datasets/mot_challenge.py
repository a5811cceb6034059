"""The MOTChallenge layout. Each sequence's first half trains; its second validates and tests."""

_base_ = "multiuav.py"

data_root = "data/MOT17/train"
sequences = dict(type="MOTSequenceDataset", data_root=data_root, split=None)

train_dataloader = dict(dataset=dict(**sequences, frame_range=(None, 0.5)))
val_dataloader = dict(dataset=dict(**sequences, frame_range=(0.5, None)))
test_dataloader = val_dataloader
