import runpy
from pathlib import Path

import numpy as np

from mmuav.apis import Tracker
from mmuav.io.mot_files import read_mot_file
from mmuav.io.video import VideoFile
from mmuav.shipped import config_path, weights_path

TEST_TOOL = Path(__file__).parents[2] / "tools" / "test.py"


def test_the_test_tool_draws_each_sequence_and_tracks_as_the_api_does(multiuav_root, tmp_path):
    names = ["MultiUAV-001", "MultiUAV-002"]
    options = {
        "test_dataloader.dataset.data_root": multiuav_root,
        "test_dataloader.dataset.split": None,
        "test_dataloader.dataset.sequences": f"[{','.join(names)}]",
        "test_evaluator.result_dir": tmp_path / "results",
    }
    arguments = [config_path("compact"), weights_path("compact"), "--work-dir", tmp_path]
    arguments += ["--show-dir", tmp_path / "shown", "--cfg-options"]
    arguments += [f"{key}={value}" for key, value in options.items()]
    runpy.run_path(str(TEST_TOOL))["main"](list(map(str, arguments)))

    for name in names:
        shown = list(VideoFile(tmp_path / "shown" / f"{name}.mp4").frames())
        assert len(shown) == 24
        assert np.ptp(shown[-1].image, axis=2).max() > 40  # colour on a grey video

    tracker = Tracker("compact")
    video = VideoFile(multiuav_root / "TrainVideos" / f"{names[1]}.mp4")
    boxes = np.concatenate([tracker.update(frame.image).boxes for frame in video.frames()])
    result = read_mot_file(tmp_path / "results" / f"{names[1]}.txt", "result")
    np.testing.assert_allclose(result.boxes, boxes, atol=0.05)
