"""The equations as printed, with Table 4's values. Its frames are 25ths of a second here."""

tracker = dict(
    type="ContextAwareTracker",
    channels=256,
    embedding=dict(type="DetectionEmbedding", feature_channels=256, with_geometry=False),
    encoder=dict(type="ContextAwareIdentityEncoder", num_tokens=60),
    motion=dict(type="RawDifferences", sigma=1.0, sigma_0=1.0, sigma_v=2.5, sigma_a=2.5),
    aid=dict(
        type="AdaptiveIdentityDisambiguation",
        window=29,
        reliability=dict(type="FrameReliability", hidden_channels=128),
    ),
    metm=dict(
        type="MotionEvolutionMemory",
        decay=dict(type="ExponentialDecay", rate=0.02 * 25),
        search_range=dict(type="LearnedRadius", min_gamma=0.1, temperature=10),
        gate=dict(type="AnomalyGate", threshold=3.0),
        max_dormancy=120 / 25,
    ),
    scorer=dict(type="NormalisedScorer"),
    idl=dict(
        type="IdentityDecisionLayer",
        match_threshold=0.5,
        wake_threshold=0.3,
        init_threshold=0.6,
        priority=0.1,
    ),
    min_score=0.3,
    train_cfg=dict(aid_weight=1.0, metm_weight=1.0, hide_share=0.3),
)
