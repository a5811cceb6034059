"""The public footage that the field detectors train on. The development clips are left out."""

development = [
    f"{prefix}_{number:03}"
    for prefix, numbers in [
        ("IR_DRONE", range(138, 157)),
        ("IR_BIRD", [*range(27, 38), *range(55, 60)]),
        ("IR_AIRPLANE", range(11, 24)),
        ("IR_HELICOPTER", range(31, 44)),
        ("V_DRONE", [*range(43, 54), 69]),
        ("V_BIRD", [17, 21]),
        ("V_AIRPLANE", [17, 21]),
        ("V_HELICOPTER", [17, 21]),
    ]
    for number in numbers
]

footage = dict(
    swarm=dict(
        path="data/MultiUAV/TrainVideos",
        labels="data/MultiUAV/TrainLabels",
        sequences=["MultiUAV-002"],
        max_frames=600,  # the rest of MultiUAV-002 is for development
        boxes="exact",
        every=0.08,
    ),
    turret=dict(
        path="data/AntiUAV_videos/train/videos",
        labels="data/AntiUAV_videos/train/labels",
        boxes="loose",
        every=0.3,
    ),
    thermal=dict(
        path="data/Halmstad/videos",
        labels="data/Halmstad/labels",
        exclude=development,
        boxes="loose",
        every=0.35,
    ),
    daylight=dict(
        path="data/Halmstad_visible/videos",
        labels="data/Halmstad_visible/labels",
        exclude=development,
        boxes="loose",
        every=0.6,
    ),
    points=dict(
        path="data/DAUB/train/videos", labels="data/DAUB/train/labels", boxes="points", every=0.04
    ),
    stills=dict(
        path="data/AntiUAV_frames/images", labels="data/AntiUAV_frames/labels", stills=True
    ),
    clutter=dict(path="data/SIRST/images", labels="data/SIRST/labels", stills=True, drones=False),
)
