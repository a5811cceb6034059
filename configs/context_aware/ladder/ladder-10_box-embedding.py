"""The ladder, step 10: a narrow embedding of the box alone, which makes it compact's tracker."""

_base_ = "ladder-09_pair-reliability.py"

model = dict(
    tracker=dict(
        channels=16,
        position=None,
        embedding=dict(feature_channels=0),
        encoder=dict(start_as_identity=False),
        aid=dict(window=6, start_as_identity=False),
    )
)
