import tracemalloc

import numpy as np
import pytest

from mmuav.io.frames import Frame
from mmuav.structures.tracks import Tracks
from mmuav.visualization.painter import TrackPainter

IMAGE = np.random.default_rng(0).integers(0, 256, (64, 96), np.uint8)


def paint(painter, number, boxes, seen=True):
    count = len(boxes)
    tracks = Tracks(
        np.array(list(boxes), int),
        np.array(list(boxes.values()), float).reshape(-1, 4),
        np.ones(count),
        np.zeros((count, 2)),
        np.full(count, seen),
    )
    return painter.paint(Frame.at_rate(number, 25, IMAGE), tracks)


def marked(picture):
    return (picture != IMAGE[..., None]).any(2)


def test_no_outline_label_or_trail_covers_a_6_pixel_target():
    painter = TrackPainter()
    paint(painter, 1, {1: (10, 30, 16, 36), 888: (70, 20, 76, 26)})
    marks = marked(paint(painter, 2, {1: (40, 30, 46, 36), 888: (40, 41, 46, 47)}))
    assert not marks[30:36, 40:46].any() and not marks[41:47, 40:46].any()
    assert marks[32, 14:36].all()  # the trail
    assert marks[26, 36:50].all()  # the outline


def test_a_coasting_track_has_only_corners():
    marks = marked(paint(TrackPainter(), 1, {1: (40, 30, 60, 50)}, seen=False))
    assert marks[26, 36] and not marks[40, 36]


@pytest.mark.parametrize("box", [(-3, -3, 3, 3), (93, 61, 99, 67), (-1e12, -1e12, 1e12, 20)])
def test_boxes_past_the_border_are_drawn(box):
    assert marked(paint(TrackPainter(), 1, {10**9: box})).any()


def test_ended_tracks_are_forgotten():
    painter = TrackPainter()
    tracemalloc.start()
    try:
        for number in range(1, 500):
            paint(painter, number, {number: (40, 30, 46, 36)})
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 100_000  # every trail kept would be 400 kB
