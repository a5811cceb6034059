"""No command or tool writes onto a file that it reads."""

import shutil
from pathlib import Path

import pytest

from mmuav.cli.main import main
from mmuav.shipped import config_path, weights_path


@pytest.fixture(autouse=True)
def untouched(multiuav_root, mot_root, tool):
    """A user's data, weights and configs, in the current folder. None of them may change."""
    shutil.copytree(multiuav_root, "data")
    shutil.copyfile(weights_path("nano"), "iter_1.pth")
    Path("base.py").write_text(
        f"_base_ = {str(config_path('nano'))!r}\n"
        "data = dict(type='MultiUAVDataset', data_root='data', sequences=['MultiUAV-00[13]'])\n"
        "data.update(_delete_=True, test_mode=True, pipeline=[dict(type='PackClip')])\n"
        "train_dataloader = val_dataloader = test_dataloader = dict(dataset=data)\n"
    )
    Path("mine.py").write_text("_base_ = 'base.py'  # with a comment\n")
    shutil.copytree(mot_root / "SEQ-03", "S")
    Path("link.py").symlink_to("iter_1.pth")
    files = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    yield
    assert [path for path, data in files.items() if path.read_bytes() != data] == []


@pytest.mark.parametrize(
    "command",
    [
        "track data/TrainVideos/MultiUAV-001.mp4 --config mine.py --out base.py",
        "track data/TrainVideos --video data/TrainVideos",
        "track data/TrainVideos/MultiUAV-001.mp4 --ca-file mine.py --out mine.py",
        "eval S/gt/gt.txt S/det/det.txt --report S/seqinfo.ini",
        "tune mine.py --checkpoint iter_1.pth --out base.py",
        "tune mine.py --checkpoint iter_1.pth --out link.py",
        "check mine.py --samples data/TrainVideos/MultiUAV-003/00002.png",
    ],
)
def test_commands(command, capsys):
    assert main(command.split()) == 1
    assert "is already an input" in capsys.readouterr().err


@pytest.mark.parametrize(
    "options",
    [
        "--show-dir data/TrainVideos",
        "--cfg-options test_evaluator.result_dir=data/TrainLabels",
        "--cfg-options test_evaluator.submission=iter_1.pth",
    ],
)
def test_the_test_tool(tool, options):
    """With this work dir, mmengine's copy of the config would also replace it."""
    with pytest.raises(SystemExit, match="is already an input"):
        tool("test.py", "mine.py", "iter_1.pth", "--work-dir", ".", *options.split())


def test_training_from_a_checkpoint_that_it_would_write(tool):
    with pytest.raises(SystemExit, match="could replace it"):
        tool("train.py", "mine.py", "--work-dir", ".", "--cfg-options", "load_from=iter_1.pth")


def test_assembling_weights(tool):
    with pytest.raises(SystemExit, match="is already an input"):
        tool("assemble_weights.py", "iter_1.pth", "iter_1.pth", "link.py")
