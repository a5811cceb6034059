"""Thresholds from `mmuav tune`: HOTA 73.21 on the set that chose them."""

_base_ = "configs/context_aware/context-aware_nano_swarm.py"

model = dict(
    tracker=dict(
        idl=dict(init_threshold=0.15, match_threshold=0.0, wake_threshold=0.0),
        metm=dict(max_dormancy=4.8),
        min_score=0.1,
        report=dict(max_coast=1.0, min_presence=0.5),
    )
)
