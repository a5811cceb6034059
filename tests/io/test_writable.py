import os
from pathlib import Path

import pytest

from mmuav.errors import InputError
from mmuav.io.sources import source_files
from mmuav.io.writable import check_writable

FILES = ["S/video.mp4", "S/seqinfo.ini", "T/img1/1.png", "frames/1.png", "frames/2.png", "v/a.mp4"]


@pytest.fixture(autouse=True)
def recordings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path in map(Path, FILES):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("frameRate=25\n")


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("route", ["itself", "link", "hard link", "linked folder", "detour"])
def test_no_file_of_a_source_is_written_by_any_route(name, route):
    output = Path("other")
    if route == "link":
        output.symlink_to(name)
    elif route == "hard link":
        os.link(name, output)
    elif route == "linked folder":
        output.symlink_to(Path(name).parent)
        output /= Path(name).name
    else:
        output = Path(name if route == "itself" else f"new/../{name}")
    with pytest.raises(InputError, match="already an input"):
        check_writable([output], source_files(Path(name).parts[0]))


@pytest.mark.parametrize("name", ["S/tracks.mp4", "frames/tracks.mp4", "v/a.txt"])
def test_results_beside_a_recording_may_be_written_again(name):
    Path(name).touch()
    assert Path(name) not in set(source_files(Path(name).parent))
    check_writable([Path(name)], source_files(Path(name).parent))


def test_a_plain_folder_stands_for_every_file_under_it():
    with pytest.raises(InputError, match="already an input"):
        check_writable([Path("T/img1/1.png")], [None, "rtsp://camera/ir", "T"])


@pytest.mark.parametrize("second", ["a.txt", "new/../a.txt", "link", "a.txt/b.txt"])
def test_two_outputs_cannot_share_a_file_that_does_not_exist_yet(second):
    Path("link").symlink_to("a.txt")
    with pytest.raises(InputError, match="already an input or an output"):
        check_writable([Path("a.txt"), Path(second)])
