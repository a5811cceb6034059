"""Registration, logging, checkpoints and distributed runs, for every config."""

custom_imports = dict(imports=["mmuav"])
default_scope = "mmdet"

default_hooks = dict(
    logger=dict(type="LoggerHook", interval=50),
    checkpoint=dict(
        type="CheckpointHook", interval=1, max_keep_ckpts=2, save_best="track/HOTA", rule="greater"
    ),
    plain_checkpoint=dict(type="PlainCheckpointHook"),
    interruption=dict(type="InterruptionHook"),
    output_guard=dict(type="OutputGuardHook"),
    visualization=dict(type="TrackVideoHook"),
)
env_cfg = dict(
    mp_cfg=dict(mp_start_method="fork", opencv_num_threads=0),
    dist_cfg=dict(backend="nccl"),
)
randomness = dict(seed=0, diff_rank_seed=True)
log_level = "INFO"
load_from = None
resume = False
