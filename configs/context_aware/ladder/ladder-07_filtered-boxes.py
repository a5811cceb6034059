"""The ladder, step 7: the filter's box is reported, and may coast through misses."""

_base_ = "ladder-06_weak-detections.py"

model = dict(tracker=dict(report=dict(min_presence=0.5, max_coast=1.0, filtered_boxes=True)))
