"""All but the first two of these need a CUDA device, and are skipped without one."""

import cv2
import numpy as np
import pytest
import torch
from mmengine import Config

from mmuav import config_file
from mmuav.apis import Tracker, load_model
from mmuav.engine.checkpoints import read_weights
from mmuav.simulation.synthetic import synthetic_swarm

HAS_CUDA = torch.cuda.is_available()
needs_cuda = pytest.mark.skipif(not HAS_CUDA, reason="no CUDA device")
SMALL = ["--steps", 1, "--frames", 4, "--drones", 3, "--size", 96, 96]


def test_the_benchmark_times_both_kinds_of_model_on_a_cpu(tool):
    relationtrack = Config.fromfile(config_file("relationtrack_compact_1xb16-28e_multiuav"))
    relationtrack.train_dataloader.batch_size = 2
    relationtrack.dump("two_crops.py")
    configs = ["context-aware_deformable-detr-reduced_1xb1_clip", "two_crops.py"]
    for row in tool("benchmarks/gpu.py", *configs, "--device", "cpu", *SMALL):
        assert row["float32 step, s"] > 0
        milliseconds = row["Detection, ms"] + row["Association, ms"]
        assert row["Frames a second"] == pytest.approx(1000 / milliseconds)


@pytest.mark.skipif(HAS_CUDA, reason="has a CUDA device")
def test_without_a_gpu_amp_and_the_benchmark_end_in_one_line(tool, config):
    with pytest.raises(SystemExit, match="no CUDA device"):
        tool("benchmarks/gpu.py")
    with pytest.raises(SystemExit, match="--amp needs a GPU"):
        tool("train.py", config, "--amp")


@needs_cuda
@pytest.mark.parametrize(
    "name",
    [
        "context-aware_deformable-detr-r50_4xb1-60e_multiuav",
        "context-aware_dino-r50_4xb1-60e_multiuav",
        "context-aware_faster-rcnn-r50_4xb1-60e_multiuav",
        "context-aware_rtmdet-tiny-relation_4xb1-60e_multiuav",
        "context-aware_yolox-s_4xb1-60e_multiuav",
        "relationtrack_dla34_2xb6-30e_mot17-half",
    ],
)
def test_a_full_size_config_trains_with_a_finite_loss_in_float32_and_amp(tool, name):
    (row,) = tool("benchmarks/gpu.py", name, "--steps", 2, "--frames", 30)
    assert not [cause for column, cause in row.items() if column.endswith("failed")]
    assert row["AMP memory, GB"] > 0


@needs_cuda
def test_amp_training_resumes_and_its_checkpoint_tests(tool, config):
    tool("train.py", config, "--amp")
    tool("train.py", config, "--amp", "--resume", "--cfg-options", "train_cfg.max_iters=3")
    checkpoint = "work_dirs/short/iter_3.pth"
    assert all(weight.isfinite().all() for weight in read_weights(checkpoint).values())
    assert tool("test.py", config, checkpoint)["track/HOTA"] > 50


@needs_cuda
def test_the_compact_model_tracks_on_a_gpu_as_on_a_cpu(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    synthetic_swarm(length=20, drones=6, size=(256, 192)).write(tmp_path)
    cpu, gpu = (Tracker(load_model("compact", device=d, backend="torch")) for d in ("cpu", "cuda"))
    for path in sorted((tmp_path / "img1").iterdir()):
        expected, found = (tracker.update(cv2.imread(str(path))) for tracker in (cpu, gpu))
        assert found.ids.tolist() == expected.ids.tolist()
        np.testing.assert_allclose(found.boxes, expected.boxes, atol=0.1)
    assert len(found) > 0
