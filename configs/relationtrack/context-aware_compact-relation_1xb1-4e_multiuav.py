"""The two papers joined: GCD and GTE between the compact detector and the context-aware tracker."""

_base_ = "../context_aware/context-aware_compact_swarm.py"

channels = _base_.model.detector.neck.out_channels
model = dict(
    detector=dict(
        neck=dict(
            _delete_=True,
            type="RelationNeck",
            channels=channels,
            neck=_base_.model.detector.neck,
            gcd=dict(type="GlobalContextDisentangling"),
            gte=dict(type="GuidedTransformerEncoder"),
        )
    ),
    extractor=dict(_delete_=True, type="RelationExtractor"),
    freeze_detector=False,
    tracker=dict(embedding=dict(feature_channels=channels)),
)
optim_wrapper = dict(paramwise_cfg=dict(custom_keys=dict(detector=dict(lr_mult=0.1))))
find_unused_parameters = True  # a clip in which nothing is detected gives GTE no gradient
