import csv
import json
import shutil
from importlib.util import find_spec

import pytest

from mmuav.cli.main import main

needs_peers = pytest.mark.skipif(not find_spec("trackers"), reason="needs the peers")


def compare(folder, out, *arguments):
    command = ["compare", folder, "--config", "compact", "--out", out, *arguments]
    assert main(list(map(str, command))) == 0
    with out.open() as file:
        return {row["tracker"]: row for row in csv.DictReader(file)}


@needs_peers
def test_every_tracker_follows_the_same_boxes(mot_root, tmp_path, capsys):
    folder = shutil.copytree(mot_root, tmp_path / "MOT")
    (folder / "SEQ-03/det/det.txt").write_text("")
    rows = compare(folder, tmp_path / "t.csv")
    assert list(rows) == ["mmuav (compact)", "ByteTrack", "C-BIoU", "BoT-SORT", "OC-SORT"]
    for row in rows.values():
        assert float(row["HOTA SEQ-01"]) > 80 and float(row["HOTA SEQ-03"]) == 0
        assert row["pooled IDs"] == "0"
    assert "| OC-SORT" in capsys.readouterr().out


@needs_peers
def test_tuning_on_the_skipped_frames_rescues_a_peer_from_weak_scores(mot_root, tmp_path):
    folder = shutil.copytree(mot_root / "SEQ-03", tmp_path / "MOT" / "SEQ-03")
    rows = [line.split(",") for line in (folder / "det/det.txt").read_text().splitlines()]
    (folder / "det/det.txt").write_text("".join(",".join([*r[:6], "0.65\n"]) for r in rows))
    options = ["--peers", "ByteTrack", "--skip", 0.5]
    plain = compare(folder.parent, tmp_path / "plain.csv", *options)
    tuned = compare(folder.parent, tmp_path / "tuned.csv", *options, "--trials", 10)
    assert float(plain["ByteTrack"]["pooled HOTA"]) == 0
    assert float(tuned["ByteTrack"]["pooled HOTA"]) > 60
    assert "min_score" in json.loads(tuned["mmuav (compact)"]["settings"])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent"], "absent: no such folder"),
        (["SEQ-01/gt"], "holds no sequence"),
        ([".", "--peers", "SORT"], "there are ByteTrack"),
        ([".", "--skip", "1"], "from 0 to under 1"),
        ([".", "--trials", "2"], "frames that are not scored"),
        ([".", "--trials", "2", "--tune-on", "."], "cannot be tuned on"),
        ([".", "--out", "SEQ-01/det/det.txt"], "already an input"),
    ],
)
def test_bad_arguments_give_one_line(arguments, cause, mot_root, monkeypatch, capsys):
    monkeypatch.chdir(mot_root)
    assert main(["compare", "--peers", "--config", "compact", *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
