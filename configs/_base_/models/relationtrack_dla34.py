"""RelationTrack as published, but with ImageNet's weights for DLA-34 where the paper has COCO's."""

model = dict(
    type="RelationTrack",
    front_end=dict(type="ResizedFrames", scale=(1088, 608)),
    data_preprocessor=dict(
        type="ClipDataPreprocessor",
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        bgr_to_rgb=True,
        pad_size_divisor=32,
    ),
    backbone=dict(type="TimmBackbone", name="dla34.in1k", out_indices=(2, 3, 4, 5)),
    neck=dict(
        type="RelationNeck",
        channels=64,
        neck=dict(
            type="DeepAggregation", in_channels=(64, 128, 256, 512), conv_cfg=dict(type="DCNv2")
        ),
        gcd=dict(type="GlobalContextDisentangling"),
        gte=dict(type="GuidedTransformerEncoder", num_samples=9),
    ),
    bbox_head=dict(
        type="UnclippedCenterNetHead",
        in_channels=64,
        feat_channels=256,
        num_classes=1,
        # mmdet averages over x and y, where Eq. 14 adds them. The size's 0.1 is FairMOT's.
        loss_wh=dict(type="L1Loss", loss_weight=0.2),
        loss_offset=dict(type="L1Loss", loss_weight=2.0),
        test_cfg=dict(topk=500, score_thr=0.1),
    ),
    reid_head=dict(
        type="IdentityClassifierHead", in_channels=64, hidden_channels=256, embedding_channels=128
    ),
    tracker=dict(type="FairMOTTracker"),
)
