"""Trains the detector of the shipped `compact` model."""

_base_ = ["../_base_/models/compact.py", "../_base_/recipes/thermal_crops.py"]

train_dataloader = dict(dataset=dict(lags=_base_.model.front_end.lags))
model = dict(
    _delete_=True,
    **_base_.model.detector,
    data_preprocessor=dict(type="DetDataPreprocessor", mean=[128], std=[64]),
)
