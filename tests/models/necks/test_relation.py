import pytest
import torch

from mmuav.models.necks.relation import RelationNeck

GCD, GTE = dict(type="GlobalContextDisentangling"), dict(type="GuidedTransformerEncoder")


def coordinates(stride):
    """Maps of a 64x32 image in which each cell holds its centre's x and y in pixels."""
    xs, ys = (torch.arange(stride / 2, side, stride) for side in (64, 32))
    return torch.stack(torch.meshgrid(xs, ys, indexing="xy"))[None].repeat(2, 1, 1, 1)


def test_identity_is_read_at_the_box_centre_on_every_level():
    levels = (coordinates(4), coordinates(8))
    boxes = [torch.zeros(0, 4), torch.tensor([[10.0, 4, 31, 17], [-30, 8, 10, 12]])]
    neck = RelationNeck(2)
    nothing, found = neck.embed_boxes(neck(levels), boxes, (32, 64))
    assert nothing.shape == (0, 2)
    # The second centre is outside, so it reads the first column: x = 2 and 4 on the two levels.
    torch.testing.assert_close(found, torch.tensor([[20.5, 10.5], [3, 10]]))


@pytest.mark.parametrize("gcd", [None, GCD])
@pytest.mark.parametrize("gte", [None, GTE])
def test_either_half_can_be_left_out(gcd, gte):
    mapper = dict(type="ChannelMapper", in_channels=[2, 2], out_channels=16)
    neck = RelationNeck(16, mapper, gcd, gte)
    for weight in neck.parameters():
        torch.nn.init.normal_(weight)
    levels = neck((coordinates(4), coordinates(8)))
    assert [maps.shape for maps in levels] == [(2, 16, 8, 16), (2, 16, 4, 8)]
    assert torch.equal(levels[0], levels.identity[0]) == (gcd is None)

    levels.identity = levels.identity[:1]
    at_cell = neck.embed(levels, torch.tensor([[[0.5 / 16, 0.5 / 8]]] * 2))[:, 0]
    assert torch.allclose(at_cell, levels.identity[0][:, :, 0, 0]) == (gte is None)
