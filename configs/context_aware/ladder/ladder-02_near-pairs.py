"""The ladder, step 2: only pairs near each other are scored."""

_base_ = "../context-aware_compact-frozen_1xb1_multiuav.py"

model = dict(tracker=dict(gate=dict(type="SpreadGate")))
