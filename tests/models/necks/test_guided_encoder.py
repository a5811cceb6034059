import math

import numpy as np
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from mmuav.models.necks.guided_encoder import GuidedTransformerEncoder


def random_encoder(**settings):
    torch.manual_seed(0)
    gte = GuidedTransformerEncoder(8, **settings).double().requires_grad_(False)
    for weight in gte.parameters():
        weight.normal_(std=0.5)
    return gte


def bilinear(cells, x, y):
    height, width, _ = cells.shape
    x, y = min(max(x, 0), width - 1), min(max(y, 0), height - 1)
    return sum(
        max(0, 1 - abs(x - column)) * max(0, 1 - abs(y - row)) * cells[row, column]
        for row in range(height)
        for column in range(width)
    )


def by_the_equations(gte, cells, x, y):
    """The output at one cell of an (H, W, C) map, from a whole key map as the paper has it."""
    weights = {name: value.numpy() for name, value in gte.state_dict().items()}

    def linear(name, vector):
        return vector @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(name, vector):
        vector = (vector - vector.mean()) / math.sqrt(vector.var() + 1e-5)
        return vector * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    query, key_map = cells[y, x], linear("keys", cells)
    offsets = linear("offsets", query).reshape(gte.num_samples, 2)
    attention = np.exp(linear("attention", query)).reshape(gte.num_samples, gte.num_heads)
    attended = np.zeros(len(query))
    for sample, (dx, dy) in enumerate(offsets):
        key = bilinear(key_map, x + dx, y + dy)
        for channel in range(len(query)):
            head = channel * gte.num_heads // len(query)
            attended[channel] += attention[sample, head] / attention[:, head].sum() * key[channel]
    encoded = norm("attention_norm", query + linear("merge", attended))
    hidden = np.maximum(linear("feed_forward.0", encoded), 0)
    return norm("output_norm", encoded + linear("feed_forward.2", hidden))


@pytest.mark.parametrize(("num_samples", "num_heads"), [(9, 4), (6, 1)])
def test_gte_matches_equations_7_to_10(num_samples, num_heads):
    gte = random_encoder(num_samples=num_samples, num_heads=num_heads)
    batch = torch.randn(2, 8, 4, 7, dtype=torch.float64)
    for maps, encoded in zip(batch, gte(batch), strict=True):
        cells = maps.permute(1, 2, 0).numpy()
        for y, x in np.ndindex(4, 7):
            np.testing.assert_allclose(encoded[:, y, x], by_the_equations(gte, cells, x, y))


def test_output_at_centres_equals_the_dense_output():
    gte = random_encoder()
    maps = torch.randn(2, 8, 5, 9, dtype=torch.float64)
    cells = torch.tensor([[[0, 0], [8, 4], [3, 2]], [[7, 1], [0, 4], [7, 1]]])
    sparse = gte.at(maps, (cells.double() + 0.5) / torch.tensor([9, 5]))
    dense = gte(maps)
    for image, point in np.ndindex(2, 3):
        x, y = cells[image, point]
        torch.testing.assert_close(sparse[image, point], dense[image, :, y, x])


def operations(function, *arguments):
    with FlopCounterMode(display=False) as counter:
        function(*arguments)
    return counter.get_total_flops()


def test_cost_is_linear_in_pixels_when_dense_and_constant_at_centres():
    gte = GuidedTransformerEncoder(8)
    small, large = torch.zeros(1, 8, 4, 4), torch.zeros(1, 8, 16, 16)
    centres = torch.rand(1, 5, 2)
    assert operations(gte, large) == 16 * operations(gte, small) > 0
    assert operations(gte.at, large, centres) == operations(gte.at, small, centres) > 0


def test_samples_start_apart_and_learn_where_to_go():
    gte = GuidedTransformerEncoder(8)
    maps, centre = torch.randn(1, 8, 16, 16), torch.full((1, 1, 2), 0.5)
    assert torch.pdist(16 * gte.key_positions(maps, centre)[0, 0]).min() > 1
    gte.at(maps, centre)[..., 0].sum().backward()
    assert gte.offsets.weight.grad.abs().sum(1).all()
