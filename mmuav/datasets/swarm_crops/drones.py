"""Pastes drones into a crop, no fainter than they could be told from its clutter."""

from collections.abc import Sequence

import numpy as np

from mmuav.datasets.swarm_crops.crop import FAINTEST_ALONE, FAINTEST_STILL, Crop, log_uniform
from mmuav.simulation.sprites import Sprite, disguise, paste, surroundings, through_camera

_SHAPELY_WIDTH = 16  # pixels; a wider drone is known by its shape, so it may be fainter


def add_drones(
    rng: np.random.Generator,
    crop: Crop,
    sprite_sets: Sequence[Sequence[Sprite]],
    widths: tuple[float, float],
    disguised_share: float,
    spacing: float,
) -> None:
    """Fly a few alike drones through the crop, scattered or in a line."""
    low, high = widths
    kind = rng.random()
    disguised = kind >= 1 - disguised_share
    width = log_uniform(rng, low, min(4 * low, high) if kind < 0.75 and not disguised else high)
    count = rng.integers(0, 8 if width < _SHAPELY_WIDTH and len(crop.ages) > 1 else 3)
    sprites = sprite_sets[rng.integers(len(sprite_sets))]
    blur, sharpening = rng.uniform(0.4, 1.1), max(rng.uniform(-0.5, 1.0), 0)
    swarm_velocity = rng.normal(0, log_uniform(rng, 4, 60), 2)
    prominence = log_uniform(rng, 1, 7)
    dark = rng.random() < 0.12
    in_line, centre = rng.random() < 0.2, rng.uniform(0, crop.size, 2)
    heading = rng.uniform(0, 2 * np.pi)
    step = np.array([np.cos(heading), np.sin(heading)]) * (width + 3)
    step *= rng.uniform(2 * spacing - 0.3, 2)
    for _ in range(count):
        centre = centre + step + rng.normal(0, 1, 2) if in_line else rng.uniform(0, crop.size, 2)
        others = (crop.drones[:, :2] + crop.drones[:, 2:]) / 2
        sizes = crop.drones[:, 2:] - crop.drones[:, :2]
        taken = (np.abs(others - centre) < np.maximum(spacing * sizes, 5)).all(1).any()
        if taken or centre.min() < 0 or centre.max() >= crop.size:
            continue
        sprite = sprites[rng.integers(len(sprites))]
        sprite = disguise(rng, sprite) if disguised else sprite
        sprite = through_camera(sprite, width * rng.uniform(0.8, 1.25), blur, sharpening)
        hovering = rng.random() < 0.1
        velocity = (swarm_velocity + rng.normal(0, 5, 2)) * (0.02 if hovering else 1)

        # The faintest that can be seen: a still drone must stand out from clutter far more.
        level, clutter = surroundings(crop.images[0], centre)
        moved = np.hypot(*velocity) * crop.ages[-1] > 2
        if moved:
            faintest = 10 + clutter
        elif width >= _SHAPELY_WIDTH:
            faintest = 15 + 1.5 * clutter
        else:
            faintest = (FAINTEST_STILL if crop.ages[-1] else FAINTEST_ALONE) + 5 * clutter
        sign = -1 if dark or (moved and level + faintest > 255) else 1
        room = level if sign < 0 else 255 - level
        if room < faintest:
            continue
        contrast = sign * min(faintest * prominence * rng.uniform(1, 1.5), 1.3 * room)
        for image, age in zip(crop.images, crop.ages, strict=True):
            paste(image, sprite, centre - velocity * age, contrast * rng.uniform(0.9, 1.1))
        box = np.concatenate([centre - sprite.size / 2, centre + sprite.size / 2])
        crop.drones = np.vstack([crop.drones, box])
