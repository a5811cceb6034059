"""Table IV, row 3: GTE alone."""

_base_ = "../relationtrack_dla34_2xb6-30e_mot17-half.py"
model = dict(neck=dict(gcd=None))
