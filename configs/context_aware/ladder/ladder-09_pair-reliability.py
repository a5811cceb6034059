"""The ladder, step 9: each pair has its own reliability weight."""

_base_ = "ladder-08_long-memory.py"

model = dict(tracker=dict(aid=dict(reliability=dict(_delete_=True, type="PairReliability"))))
