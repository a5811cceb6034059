"""The ladder, step 8: the decay's rate is learned, and MAS is not cut off."""

_base_ = "ladder-07_filtered-boxes.py"

model = dict(tracker=dict(metm=dict(decay=dict(learned=True), gate=dict(threshold=None))))
