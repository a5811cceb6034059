"""Table III: trains on the mixed set, and writes MOT20's test results for its server."""

_base_ = "relationtrack_dla34_2xb6-30e_mot17.py"

videos = dict(type="MOTSequenceDataset", data_root="data/MOT20/train", sequences=None)
train_dataloader = dict(dataset=dict(datasets=[videos, *_base_.still_images]))
test_dataloader = dict(dataset=dict(data_root="data/MOT20/test"))
test_evaluator = dict(result_dir="work_dirs/relationtrack_mot20_results")
