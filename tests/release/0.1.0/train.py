_base_ = "configs/_base_/recipes/boxes_only.py"

from mmuav.shipped import weights_path  # noqa: E402

load_from = str(weights_path("nano"))
model = dict(tracker=dict(idl=dict(newborn_column=True)))

data = dict(type="MOTSequenceDataset", data_root="sequences", detections="cache")
pipeline = [dict(type="PackClip")]
train_dataloader = dict(
    batch_size=1,
    sampler=dict(type="InfiniteSampler"),
    dataset=dict(data, clip_length=4, pipeline=pipeline),
)
test_dataloader = dict(
    batch_size=1,
    sampler=dict(type="WholeVideoSampler"),
    dataset=dict(data, test_mode=True, pipeline=pipeline),
)
test_evaluator = dict(type="TrackEvalMetric", result_dir="tested")
train_cfg = dict(type="IterBasedTrainLoop", max_iters=2)
test_cfg = dict(type="TestLoop")
optim_wrapper = dict(optimizer=dict(type="OrthogonalMomentum", lr=1e-4))
param_scheduler = None
log_processor = dict(by_epoch=False)
default_hooks = dict(checkpoint=dict(by_epoch=False, interval=2))
