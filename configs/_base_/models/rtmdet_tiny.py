"""RTMDet-tiny."""

_base_ = "mmdet::rtmdet/rtmdet_tiny_8xb32-300e_coco.py"

model = dict(
    type="ContextAwareMOT",
    data_preprocessor=dict(
        type="ClipDataPreprocessor",
        mean=[103.53, 116.28, 123.675],
        std=[57.375, 57.12, 58.395],
        pad_size_divisor=32,
    ),
    detector=_base_.model,
    extractor=dict(type="BoxFeatureExtractor"),
    detector_checkpoint="https://download.openmmlab.com/mmdetection/v3.0/rtmdet/"
    "rtmdet_tiny_8xb32-300e_coco/rtmdet_tiny_8xb32-300e_coco_20220902_112414-78e30dcc.pth",
)
model["detector"].merge(
    dict(
        data_preprocessor=None,
        backbone=dict(init_cfg=None),
        bbox_head=dict(num_classes=1),
        test_cfg=dict(score_thr=0.05),
    )
)
feature_channels = 96

_base_.clear()  # leave COCO's data and schedule behind
