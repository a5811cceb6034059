import pytest

from mmuav.errors import InputError
from mmuav.evaluation.aims import Aim


def results(recall, false_tracks, **more):
    return dict(centre_recall=recall, false_tracks_per_minute=false_tracks) | more


def test_a_silent_tracker_does_not_win_on_false_tracks():
    own, silent, better = results(90, 10), results(0, 0), results(88, 4)
    aim = Aim("false_tracks_per_minute").from_start(own)
    assert sorted([own, silent, better], key=aim.merit) == [silent, own, better]


def test_an_eager_tracker_does_not_win_on_delay():
    own, eager = results(90, 10, time_to_first_report=0.4), results(95, 11, time_to_first_report=0)
    assert max(own, eager, key=Aim("time_to_first_report").from_start(own).merit) == own
    assert max(own, eager, key=Aim("time_to_first_report", 20).from_start(own).merit) == eager


def test_drone_free_video_has_only_its_false_tracks_to_aim_at():
    with pytest.raises(InputError, match="show no drone"):
        Aim().from_start(dict(HOTA=0, false_tracks_per_minute=5))
