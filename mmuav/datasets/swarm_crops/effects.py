"""Varies a crop as other scenes and cameras would."""

import cv2
import numpy as np

from mmuav.datasets.swarm_crops.crop import FAINTEST_ALONE, FAINTEST_STILL, Crop, areas, log_uniform
from mmuav.simulation.sensor import digitise, draw_blemishes, draw_overlay, motion_blur


def draw_grains(rng: np.random.Generator, size: int) -> np.ndarray:
    """Noise to cut from for crops of this side: fine in its upper half, coarse in the lower."""
    grains = rng.standard_normal((4 * size, 4 * size), np.float32)
    grains[2 * size :] = 2.5 * cv2.GaussianBlur(grains[2 * size :], (0, 0), 0.8)
    return grains


def vary_scene(rng: np.random.Generator, crop: Crop) -> None:
    """Turn or mirror the scene, vary its tones and sharpness, and add a camera's marks."""
    mean = cv2.mean(crop.images[0])[0]
    gain = log_uniform(rng, 0.5, 1.7)
    offset = mean + rng.uniform(-50, 50) - gain * mean
    crop.images = [image * np.float32(gain) + np.float32(offset) for image in crop.images]
    if rng.random() < 0.25:
        amount = rng.uniform(-0.8, 1.5)
        crop.images = [
            cv2.addWeighted(image, 1 + amount, cv2.blur(image, (3, 3)), -amount, 0)
            for image in crop.images
        ]
    if not areas(np.vstack([crop.drones, crop.unclear]).clip(0, crop.size)).any():
        turns = rng.integers(4) if rng.random() < 0.5 else 0
        crop.images = [np.rot90(image, turns).copy() for image in crop.images]
    if rng.random() < 0.5:
        crop.images = [cv2.flip(image, 1) for image in crop.images]
        crop.drones, crop.unclear = (
            boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (crop.size, 0, crop.size, 0)
            for boxes in (crop.drones, crop.unclear)
        )
    if rng.random() < 0.3:
        strongest = FAINTEST_STILL if len(crop.ages) > 1 else FAINTEST_ALONE
        blemishes = draw_blemishes(rng, crop.size, 0.75 * strongest)
        crop.images = [image + blemishes for image in crop.images]
    if rng.random() < 0.1:
        # Text stays where it is in the frame, so aligning a panning camera's frames moves it.
        overlay, pan = draw_overlay(rng, crop.size), rng.normal(0, 20, 2) * rng.integers(2)
        for image, age in zip(crop.images, crop.ages, strict=True):
            image += np.roll(overlay, (pan * age).astype(int), (0, 1))


def occlude(rng: np.random.Generator, crop: Crop, grains: np.ndarray) -> None:
    """Move something large across the view: it hides drones, and its edges are none."""
    low = rng.integers(-20, crop.size - 20, 2)
    sides, velocity = rng.integers(30, 120, 2), rng.normal(0, 25, 2)
    grain = grains[-sides[1] :, -sides[0] :] * rng.uniform(0, 4)
    patch = grain + np.float32(cv2.mean(crop.images[0])[0] + rng.normal(0, 35))
    for image, age in zip(crop.images, crop.ages, strict=True):
        move = np.c_[np.eye(2), low - velocity * age]
        cv2.warpAffine(patch, move, image.shape, image, borderMode=cv2.BORDER_TRANSPARENT)
    covered = areas(crop.drones.clip(np.tile(low, 2), np.tile(low + sides, 2)))
    share = covered / (areas(crop.drones) + 1e-9)
    crop.unclear = np.vstack([crop.unclear, crop.drones[(share > 0.4) & (share < 0.8)]])
    crop.drones = crop.drones[share <= 0.4]


def film(rng: np.random.Generator, crop: Crop, grains: np.ndarray) -> list[np.ndarray]:
    """Add each frame's own blur, gain drift, noise and compression; perhaps go black-hot."""
    quality = int(rng.integers(45, 90)) if rng.random() < 0.3 else None
    black_hot = rng.random() < 0.2
    # Leaves move and encoders guess, so textured places flicker more than flat ones.
    shimmer = rng.uniform(0, 0.35) if rng.random() < 0.4 else 0
    texture = cv2.absdiff(crop.images[0], cv2.blur(crop.images[0], (5, 5)))
    noise = log_uniform(rng, 0.3, 3.0) + shimmer * np.minimum(texture, 20)
    frames = []
    for image, age in zip(crop.images, crop.ages, strict=True):
        if rng.random() < 0.04:
            image = motion_blur(image, rng.normal(0, 3, 2))
        x, y = rng.integers(3 * crop.size, size=2)
        grain = grains[y : y + crop.size, x : x + crop.size]
        gain, offset = rng.normal((1, 0), (0.03 * age, 3 * age))
        frame = digitise(cv2.addWeighted(image, gain, grain * noise, 1, offset), quality)
        frames.append(255 - frame if black_hot else frame)
    return frames
