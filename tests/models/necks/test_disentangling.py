import math

import numpy as np
import torch

from mmuav.models.necks.disentangling import GlobalContextDisentangling


def by_the_equations(gcd, maps):
    """One image's detection and identity maps, a pixel at a time."""
    weights = {name: value.numpy() for name, value in gcd.state_dict().items()}
    pixels = [maps[:, y, x] for y in range(maps.shape[1]) for x in range(maps.shape[2])]
    attention = [math.exp(weights["attention.weight"].ravel() @ pixel) for pixel in pixels]
    context = sum(a / sum(attention) * pixel for a, pixel in zip(attention, pixels, strict=True))
    for task in ("to_detection", "to_identity"):
        hidden = weights[f"{task}.0.weight"] @ context
        hidden = (hidden - hidden.mean()) / math.sqrt(hidden.var() + 1e-5)
        shift = weights[f"{task}.3.weight"] @ np.maximum(hidden, 0)
        yield np.array([pixel + shift for pixel in pixels]).T.reshape(maps.shape)


@torch.no_grad()
def test_gcd_matches_equations_1_to_6():
    torch.manual_seed(0)
    gcd = GlobalContextDisentangling(12).double()
    for weight in gcd.parameters():
        weight.normal_(std=0.5)
    batch = torch.randn(2, 12, 3, 5, dtype=torch.float64)
    for maps, *found in zip(batch, *gcd(batch), strict=True):
        np.testing.assert_allclose(torch.stack(found), list(by_the_equations(gcd, maps.numpy())))


def test_an_untrained_gcd_leaves_a_trained_detector_as_it_was():
    maps = torch.randn(1, 8, 3, 3)
    assert torch.equal(GlobalContextDisentangling(8)(maps)[0], maps)
