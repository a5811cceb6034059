"""Table IV, row 1: neither GCD nor GTE."""

_base_ = "../relationtrack_dla34_2xb6-30e_mot17-half.py"
model = dict(neck=dict(gcd=None, gte=None))
