"""mmdet's trackers, with the settings of mmdet's own configs except where a comment says."""

sort = dict(
    type="MMDetTracker",
    tracker=dict(
        type="SORTTracker",
        motion=dict(type="KalmanFilter"),
        obj_score_thr=0.5,
        match_iou_thr=0.3,  # as in the SORT paper; mmdet's 0.5 is too much for small boxes
        reid=None,
    ),
)
deepsort = dict(
    type="MMDetTracker",
    tracker=dict(
        type="FeatureSORTTracker",
        motion=dict(type="KalmanFilter"),
        obj_score_thr=0.5,
        match_iou_thr=0.3,  # as for SORT
        reid=dict(num_samples=10, match_score_thr=0.63),  # a cosine distance of 0.2
        num_tentatives=2,
        num_frames_retain=100,
    ),
)
bytetrack = dict(
    type="MMDetTracker",
    tracker=dict(
        type="ByteTracker",
        motion=dict(type="KalmanFilter"),
        obj_score_thrs=dict(high=0.6, low=0.1),
        init_track_thr=0.7,
        weight_iou_with_det_scores=True,
        match_iou_thrs=dict(high=0.1, low=0.5, tentative=0.3),
        num_frames_retain=30,
    ),
)
ocsort = dict(
    type="MMDetTracker",
    tracker=dict(
        type="OCSORTTracker",
        motion=dict(type="KalmanFilter"),
        obj_score_thr=0.3,
        init_track_thr=0.7,
        weight_iou_with_det_scores=True,
        match_iou_thr=0.3,
        num_tentatives=3,
        vel_consist_weight=0.2,
        vel_delta_t=3,
        num_frames_retain=30,
    ),
)
