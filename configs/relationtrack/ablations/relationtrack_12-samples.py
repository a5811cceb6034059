"""Table V, row 3: 12 key samples."""

_base_ = "../relationtrack_dla34_2xb6-30e_mot17-half.py"
model = dict(neck=dict(gte=dict(num_samples=12)))
