"""Table II: trains on the mixed set, and writes MOT17's test results for its server."""

_base_ = "relationtrack_dla34_2xb6-30e_mot17-half.py"

still_images = [dict(type="CrowdHumanImages", data_root="data/CrowdHuman")] + [
    dict(type="LabelsWithIdsImages", data_root="data", image_list=f"{name}.train")
    for name in ("eth", "citypersons", "caltech", "cuhksysu", "prw")
]
train_dataloader = dict(dataset=dict(datasets=[_base_.videos, *still_images]))

# Every labelled frame trains, so nothing validates and the last epoch is the one to test.
val_dataloader = val_evaluator = val_cfg = None
default_hooks = dict(checkpoint=dict(save_best=None))
test_dataloader = dict(dataset=dict(data_root="data/MOT17/test", sequences=None, frame_range=None))
test_evaluator = dict(result_dir="work_dirs/relationtrack_mot17_results")
