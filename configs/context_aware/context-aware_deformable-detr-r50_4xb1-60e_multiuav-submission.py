"""Tracks Track 3's unlabelled test videos from their given boxes, and writes the submission."""

_base_ = "context-aware_deformable-detr-r50_4xb1-60e_multiuav.py"

test_dataloader = dict(
    dataset=dict(
        videos="TestVideos", labels=None, split=None, first_frame="TestLabels_FirstFrameOnly"
    )
)
test_evaluator = dict(submission="work_dirs/submission.zip")
