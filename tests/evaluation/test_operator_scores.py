from dataclasses import replace

import numpy as np
import pytest
from trackeval.metrics import CLEAR, Identity

from mmuav.evaluation.operator_scores import (
    centre_similarity,
    operator_scores,
    pool_operator_scores,
)
from mmuav.evaluation.pairing import pair_frames
from mmuav.evaluation.scores import _trackeval_data, score_sequence
from mmuav.structures.mot_table import IGNORED_REGION_CLASS, MotTable
from mmuav.structures.regions import mostly_inside


def table(rows, side=4):
    """From (frame, id, centre x) rows of square boxes."""
    frames, ids, xs = np.array(sorted(rows), float).reshape(-1, 3).T
    boxes = xs[:, None] * [1, 0, 1, 0] + np.array([-1, -1, 1, 1]) * side / 2
    ones = np.ones(len(ids), int)
    return MotTable(frames.astype(int), ids.astype(int), boxes, ones, ones)


def track(number, first, last, x):
    return [(frame, number, x) for frame in range(first, last + 1)]


TRUTH = table(track(1, 11, 100, 0) + track(2, 1, 10, 300))
# Found 5 frames late and 4 px off, under two ids; false tracks of 10 and of 9 frames.
RESULT = table(
    track(5, 16, 75, 4) + track(6, 76, 100, 4) + track(7, 1, 10, 99) + track(8, 1, 9, 50)
)


def test_scores_worked_out_on_paper():
    assert operator_scores(TRUTH, RESULT, frame_rate=10).summary() == pytest.approx(
        dict(centre_IDF1=100 * 120 / 204, centre_recall=85, centre_IDs=1, false_per_frame=0.19)
        | dict(tracks=4, false_tracks=2, false_tracks_per_minute=12, long_false_tracks_per_minute=6)
        | dict(time_to_first_report=0.5, unreported_targets=1),
        abs=1e-3,
    )


@pytest.mark.parametrize(
    ("side", "off", "recall"), [(2, 5, 100), (2, 5.1, 0), (40, 20, 100), (40, 21, 0)]
)
def test_reach_is_five_pixels_or_half_the_true_box(side, off, recall):
    scores = operator_scores(table([(1, 1, 0)], side), table([(1, 1, off)]))
    assert scores.summary()["centre_recall"] == recall


def test_drone_free_video_adds_its_false_tracks_and_time_but_no_idf1():
    empty = operator_scores(MotTable(), table(track(1, 1, 3, 0)), range(1, 201), 10)
    assert (empty.summary()["centre_IDF1"], empty.summary()["false_tracks_per_minute"]) == (None, 3)
    pooled = pool_operator_scores([empty, operator_scores(TRUTH, RESULT, frame_rate=10)]).summary()
    assert (pooled["centre_IDF1"], pooled["false_tracks_per_minute"]) == (58.824, 6)


def test_uneven_times_are_used():
    frames, times = range(1, 5), np.array([0, 0.1, 2.1, 2.2])
    scores = operator_scores(table(track(1, 1, 4, 0)), table(track(1, 3, 4, 0)), frames, 10, times)
    assert (*scores.delays, scores.seconds) == pytest.approx((2.1, 2.3))


@pytest.mark.parametrize("seed", range(4))
def test_scores_agree_with_trackeval_on_a_jumble(seed):
    random = np.random.default_rng(seed)
    truth, result = (
        table([(f, i, random.uniform(0, 40)) for f, i in np.argwhere(random.random(n) < 0.5) + 1])
        for n in ((40, 4), (40, 6))
    )
    data = _trackeval_data(pair_frames(truth, result, measure=centre_similarity))
    identity, clear = (m(dict(PRINT_CONFIG=False)).eval_sequence(data) for m in (Identity, CLEAR))
    scores = operator_scores(truth, result, range(1, 41))
    assert (scores.idf1, scores.recall, 40 * scores.false_per_frame, scores.switches) == (
        pytest.approx((identity["IDF1"], clear["CLR_Re"], clear["CLR_FP"], clear["IDSW"]))
    )


def test_overlapping_regions_count_once_and_neighbours_add_up():
    regions = np.array([[0, 0, 3, 10], [0, 0, 3, 10], [20, 0, 23, 10], [23, 0, 26, 10]], float)
    boxes = np.array([[0, 0, 10, 10], [20, 0, 30, 10], [1, 1, 2, 2], [50, 0, 60, 10]], float)
    assert mostly_inside(boxes, regions).tolist() == [False, True, True, False]


def test_boxes_in_an_ignored_region_count_neither_way():
    truth = MotTable.concatenate([table([(1, 1, 0)]), table([(1, 2, 100)], side=60)])
    truth = replace(truth, classes=np.array([1, IGNORED_REGION_CLASS]))
    result = table([(1, 1, 0), (1, 2, 80), (1, 3, 100), (1, 4, 200)])
    assert operator_scores(truth, result).false_per_frame == 1
    assert score_sequence(truth, result).summary()["FP"] == 1
