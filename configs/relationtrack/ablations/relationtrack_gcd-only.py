"""Table IV, row 2: GCD alone."""

_base_ = "../relationtrack_dla34_2xb6-30e_mot17-half.py"
model = dict(neck=dict(gte=None))
