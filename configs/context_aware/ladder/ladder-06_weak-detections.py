"""The ladder, step 6: weak detections start and continue tracks, unless they repeat a box."""

_base_ = "ladder-05_camera.py"

model = dict(tracker=dict(min_score=0.1, duplicate_iou=0.6, idl=dict(init_threshold=0.15)))
