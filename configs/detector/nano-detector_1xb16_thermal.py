"""Trains the detector of the shipped `nano` model."""

_base_ = ["../_base_/models/nano.py", "../_base_/recipes/thermal_crops.py"]

train_dataloader = dict(dataset=dict(lags=_base_.model.front_end.lags))
model = dict(
    _delete_=True,
    **_base_.model.detector,
    data_preprocessor=dict(type="DetDataPreprocessor", mean=[128], std=[64]),
)
train_cfg = dict(max_iters=20000)
optim_wrapper = dict(optimizer=dict(lr=6e-3))
