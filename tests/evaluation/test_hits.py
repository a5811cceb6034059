import numpy as np

from mmuav.evaluation.hits import Hits, count_hits


def boxes(*rows):
    """From x and side; all centres lie at y = 0."""
    return np.array([[x - s / 2, -s / 2, x + s / 2, s / 2] for x, s in rows]).reshape(-1, 4)


def test_each_box_pairs_once_and_only_within_five_pixels():
    truth, reported = boxes((0, 6), (50, 6), (100, 20)), boxes((4, 6), (-1, 6), (56, 6), (100, 8))
    frames = [(truth, reported), (boxes(), boxes((0, 30))), (boxes((0, 30)), boxes())]
    assert count_hits(frames) == Hits(found=2, missed=2, false=3)
    assert count_hits(frames).f1 == 4 / 9
    assert count_hits(frames, below=12) == Hits(found=1, missed=1, false=2)


def test_a_share_of_the_box_widens_the_tolerance_of_large_boxes_alone():
    frames = [(boxes((0, 40), (100, 8)), boxes((9, 40), (106, 8)))]
    assert count_hits(frames, share=0.25) == Hits(found=1, missed=1, false=1)
