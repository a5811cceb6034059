"""Table V, row 4: 15 key samples, which the table misprints as 11."""

_base_ = "../relationtrack_dla34_2xb6-30e_mot17-half.py"
model = dict(neck=dict(gte=dict(num_samples=15)))
