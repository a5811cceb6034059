"""DINO R50 with four scales."""

_base_ = "mmdet::dino/dino-4scale_r50_8xb2-12e_coco.py"

model = dict(
    type="ContextAwareMOT",
    data_preprocessor=dict(
        type="ClipDataPreprocessor",
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        bgr_to_rgb=True,
    ),
    detector=_base_.model,
    extractor=dict(type="DecoderQueryExtractor"),
    detector_checkpoint="https://download.openmmlab.com/mmdetection/v3.0/dino/"
    "dino-4scale_r50_8xb2-12e_coco/dino-4scale_r50_8xb2-12e_coco_20221202_182705-55b2bba2.pth",
)
model["detector"].merge(
    dict(data_preprocessor=None, backbone=dict(init_cfg=None), bbox_head=dict(num_classes=1))
)
feature_channels = 256

_base_.clear()  # leave COCO's data and schedule behind
