import shutil
from pathlib import Path

import cv2
import pytest

from mmuav.cli.main import main

BASE = Path(__file__).parents[2] / "configs" / "_base_" / "datasets" / "multiuav.py"


@pytest.fixture
def check(multiuav_root, tmp_path, capsys):
    """Check a copy of the data, after adding rows to its label files."""
    root = shutil.copytree(multiuav_root, tmp_path / "my data")
    (tmp_path / "config.py").write_text(
        f"_base_ = {str(BASE)!r}\n"
        f"data = dict(data_root={str(root)!r}, split=None)\n"
        "train_dataloader = dict(dataset=data)\n"
        "val_dataloader = test_dataloader = None\n"
    )

    def run(extra_rows, *options):
        for number, rows in extra_rows.items():
            with (root / "TrainLabels" / f"MultiUAV-00{number}.txt").open("a") as file:
                file.writelines(f"{row},1,1,1\n" for row in rows)
        return main(["check", str(tmp_path / "config.py"), *options]), capsys.readouterr().out

    return run


def test_clean_data_is_counted_and_drawn(check, tmp_path):
    status, output = check({}, "--samples", str(tmp_path / "samples.png"))
    assert status == 0
    assert "MultiUAV-001 24 4 96 4 12x8 10-10 160x128 25" in " ".join(output.split())
    assert "all 3 72 12 288 4 12x8 10-10" in " ".join(output.split())
    (doubt,) = (line for line in output.splitlines() if line.startswith("doubt"))
    assert doubt.endswith("MultiUAV-004.txt: no frames of that name; left out")
    sheet = cv2.imread(str(tmp_path / "samples.png"))
    assert sheet.shape[0] > sheet.shape[1] > 1000 and (sheet[..., 0] != sheet[..., 2]).any()


def test_every_unusable_file_is_named_in_one_run(check):
    status, output = check({1: ["0,9,5,5,9,9"], 3: ["2,1,5,5,9,9"]})
    assert status == 1
    assert "MultiUAV-001.txt:97: frame 0" in output
    assert "MultiUAV-003.txt:97: id 1 occurs twice in frame 2" in output


def test_labels_that_load_but_look_wrong_are_doubted(check):
    rows = ["1,5,9,9,0,4", "2,6,0.1,0.1,0.05,0.05", "3,7,500,5,9,9", "4,8,5,5,9,9", "4,9,5,5,9,9"]
    status, output = check({2: [*rows, "5,9,140,5,9,9"]})
    assert status == 0
    assert [
        line.partition("002.txt: ")[2][:32] for line in output.splitlines() if "002.txt" in line
    ] == [
        "frame 1, id 5: no area",
        "frame 2, id 6: a pixel or less a",
        "frame 3, id 7: wholly outside th",
        "frame 4, id 9: the same as anoth",
        "frame 5, id 9: a jump from the f",
    ]
