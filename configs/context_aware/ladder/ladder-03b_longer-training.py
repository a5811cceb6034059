"""The ladder, step 3b: 120 clips in place of 40, which the next step's filter needs."""

_base_ = "ladder-03_log-odds.py"

param_scheduler = [dict(type="CosineAnnealingLR", convert_to_iter_based=True, T_max=6, end=6)]
train_cfg = dict(max_epochs=6)
