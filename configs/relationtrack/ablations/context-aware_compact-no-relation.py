"""The neck's table, row 1: the same joint training and features, with neither GCD nor GTE."""

_base_ = "../context-aware_compact-relation_1xb1-4e_multiuav.py"
model = dict(detector=dict(neck=dict(gcd=None, gte=None)))
