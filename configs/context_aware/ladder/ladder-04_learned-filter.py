"""The ladder, step 4: a learned filter predicts, with the loss weights that it needs."""

_base_ = "ladder-03b_longer-training.py"

model = dict(
    tracker=dict(
        motion=dict(_delete_=True, type="LearnedFilter", channels=32, neighbours=True),
        train_cfg=dict(aid_weight=15.0, metm_weight=15.0, hide_share=0.1),
    )
)
