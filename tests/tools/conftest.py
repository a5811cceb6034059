import runpy
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
REDUCED = ROOT / "configs/context_aware/context-aware_deformable-detr-reduced_1xb1_clip.py"


@pytest.fixture
def config(tmp_path, mot_root):
    """Trains a Deformable DETR for two steps, on a sequence with targets and on one without.

    It tests on given detections, since so short a training finds nothing to score.
    """
    for name in ("full", "empty"):
        shutil.copytree(mot_root / "SEQ-01", tmp_path / "train" / name)
    (tmp_path / "train/empty/gt/gt.txt").write_text("")
    path = tmp_path / "short.py"
    path.write_text(f"""
_base_ = {str(REDUCED)!r}
model = dict(gradient_frames=1, tracker=dict(train_cfg=dict(hide_share=0)))
train_dataloader = dict(
    dataset=dict(data_root={str(tmp_path / "train")!r}, clip_length=3, clip_stride=24)
)
val_dataloader = dict(
    dataset=dict(data_root={str(mot_root)!r}, detections=True, sequences=["SEQ-01"])
)
test_dataloader = dict(dataset=dict(data_root={str(mot_root)!r}, detections=True))
train_cfg = dict(max_iters=2)
default_hooks = dict(logger=dict(interval=1))
""")
    return path


@pytest.fixture
def run(tmp_path):
    """Runs a command outside the checkout, and returns what it printed."""

    def run(*command, env=None):
        done = subprocess.run(
            list(map(str, command)),
            cwd=tmp_path,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stdout[-6000:]
        return done.stdout

    return run


@pytest.fixture
def tool(tmp_path, monkeypatch):
    """Calls a script of tools/ in this process."""
    monkeypatch.chdir(tmp_path)
    return lambda name, *args: runpy.run_path(str(ROOT / "tools" / name))["main"]([*map(str, args)])


@pytest.fixture
def free_port():
    def free_port():
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            return probe.getsockname()[1]

    return free_port
