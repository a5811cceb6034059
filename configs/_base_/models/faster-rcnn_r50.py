"""Faster R-CNN R50 with FPN."""

_base_ = "mmdet::faster_rcnn/faster-rcnn_r50_fpn_1x_coco.py"

model = dict(
    type="ContextAwareMOT",
    data_preprocessor=dict(
        type="ClipDataPreprocessor",
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        bgr_to_rgb=True,
        pad_size_divisor=32,
    ),
    detector=_base_.model,
    extractor=dict(type="BoxFeatureExtractor"),
    detector_checkpoint="https://download.openmmlab.com/mmdetection/v2.0/faster_rcnn/"
    "faster_rcnn_r50_fpn_1x_coco/faster_rcnn_r50_fpn_1x_coco_20200130-047c8118.pth",
)
model["detector"].merge(
    dict(
        data_preprocessor=None,
        backbone=dict(init_cfg=None),
        rpn_head=dict(anchor_generator=dict(scales=[2])),  # 8 px anchors at the finest level
        roi_head=dict(bbox_head=dict(num_classes=1)),
    )
)
feature_channels = 256

_base_.clear()  # leave COCO's data and schedule behind
