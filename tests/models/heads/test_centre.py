import math

import numpy as np
import torch
from mmengine.structures import InstanceData
from pytest import approx

from mmuav.models.heads.centre import CentreHead, heat_targets


def head():
    losses = dict(loss_heat=dict(type="GaussianFocalLoss"), loss_boxes=[dict(type="GIoULoss")])
    return CentreHead(in_channels=1, stride=4, **losses)


def output(*peaks):
    """Maps with the given row, column, logit, offsets and log sizes."""
    maps = torch.zeros(5, 12, 12)
    maps[0] = -20
    for row, column, *values in peaks:
        maps[:, row, column] = torch.tensor(values)
    return maps


def test_a_peak_becomes_a_box_with_a_sub_pixel_centre():
    found, places = head().decode(output((5, 3, 0.0, 0.25, -0.5, 0, math.log(0.5))), (48, 48))
    assert found.boxes.tolist() == [approx([9, 17, 21, 23], abs=1e-3)]
    assert found.scores.tolist() == [0.5] and places.tolist() == [[5, 3]]


def test_a_second_box_on_one_target_goes_and_a_neighbour_stays():
    peaks = (5, 3, 1.0, 0, 0, 0, 0), (5, 5, 0.0, -1.8, 0, 0, 0), (8, 3, 2.0, 0, 0, 0, 0)
    assert head().decode(output(*peaks), (48, 48))[1].tolist() == [[8, 3], [5, 3]]


def test_boxes_stop_at_the_image_and_peaks_in_its_padding_go():
    found, _ = head().decode(output((0, 0, 1.0, 0, 0, 0, 0), (11, 11, 1.0, 0, 0, 0, 0)), (32, 32))
    assert found.boxes.tolist() == [approx([0, 0, 8, 8], abs=1e-3)]


def test_a_centre_between_two_cells_is_right_in_both():
    heat, _, share = heat_targets(np.array([[2.0, 1.5, 4.0, 3.5]]), 6, 6)
    assert np.argwhere(heat == 1).tolist() == [[2, 2], [2, 3]]
    assert share.sum() == approx(1)


def test_a_peak_costs_nothing_inside_an_ignored_box():
    maps, nothing = output((5, 3, 3.0, 0, 0, 0, 0))[None], InstanceData(bboxes=torch.zeros(0, 4))
    ignored = InstanceData(bboxes=torch.tensor([[10.0, 18, 18, 26]]))
    assert head().loss_by_feat(maps, [nothing], [{}])["loss_heat"] > 2
    assert head().loss_by_feat(maps, [nothing], [{}], [ignored])["loss_heat"] < 1e-6
