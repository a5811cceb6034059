"""A different imperfect detector for every clip, so that a tracker learns to suit any."""

import numpy as np
from scipy.special import expit

from mmuav.simulation.real_paths import Scenario, correlated_noise
from mmuav.structures.detections import CLUTTER


def simulate_detections(
    rng: np.random.Generator, scenario: Scenario
) -> tuple[np.ndarray, np.ndarray]:
    """Detect a flight of K targets badly.

    Returns:
        Centre, size and score of J possible detections a frame, (T, J, 5), NaN where there is
        none; and the target of each, or `CLUTTER`, (J,).
    """
    flight = scenario.flight
    confidence = rng.uniform(0.3, 2.0)  # the mean log-odds of a true detection
    hits = _detect_targets(rng, flight, confidence)
    if rng.random() < 0.5:
        _cut_beside_gaps(rng, hits, flight)
    if rng.random() < 0.65:
        _merge_neighbours(rng, hits)
    clutter_confidence = min(confidence - rng.uniform(1.2, 2.8), -0.3)
    clutter = _clutter(rng, scenario, hits, clutter_confidence)
    identities = np.concatenate([np.arange(flight.shape[1]), np.full(clutter.shape[1], CLUTTER)])
    return np.concatenate([hits, clutter], 1), identities


def _detect_targets(rng: np.random.Generator, flight: np.ndarray, confidence: float) -> np.ndarray:
    """Boxes with heavy-tailed errors that linger, and scores and misses that follow visibility."""
    length, targets = flight.shape[:2]
    visibility = correlated_noise(rng, (length, targets), rng.uniform(0.8, 0.99))
    dependence = rng.uniform(0.3, 1) * (rng.random() < 0.6)  # else every frame is a fresh draw
    logits = confidence + dependence * 0.8 * visibility
    logits -= dependence * rng.exponential(0.4, targets)  # some are faint throughout
    logits += rng.uniform(0.3, 0.9) * (1 - dependence / 2) * rng.normal(size=logits.shape)

    lingering = dependence * rng.uniform(0, 0.9)
    shape, freedom = (length, targets, 4), rng.uniform(4, 30)
    errors = np.sqrt(1 - lingering) * rng.standard_t(freedom, shape)
    errors += np.sqrt(lingering) * correlated_noise(rng, shape, rng.uniform(0.6, 0.97))
    errors *= np.exp(-0.25 * dependence * visibility)[..., None]
    hits = np.concatenate([flight, expit(logits)[..., None]], 2)
    centre_error = rng.uniform(0.1, 0.65) + rng.uniform(0, 0.015) * flight[..., 2:]
    hits[..., :2] += errors[..., :2] * centre_error
    hits[..., 2:4] *= np.exp((errors[..., 2:] * rng.uniform(0.02, 0.1)).clip(-0.6, 0.6))

    miss_rate = 0.22 * rng.random() ** 1.7
    missed = rng.random(logits.shape) < miss_rate * np.exp(-dependence * (1.5 * visibility + 1))
    hits[missed | np.isnan(flight[..., 0])] = np.nan
    return hits


def _cut_beside_gaps(rng: np.random.Generator, hits: np.ndarray, flight: np.ndarray) -> None:
    """Shrink boxes from one side as their targets slide out of sight and back, in place."""
    for step in (1, -1):  # played backwards, coming back is leaving
        boxes, path = hits[::step], flight[::step]
        hidden = np.isnan(path[..., 0])
        for last, target in zip(*(hidden[1:] & ~hidden[:-1]).nonzero(), strict=True):
            frames = np.arange(max(last - rng.integers(1, 9), 0), last + 1)
            heading = np.nan_to_num(path[last, target, :2] - path[frames[0], target, :2])
            heading += rng.normal(0, 2, 2)  # what hides it may move too
            axis = np.abs(heading).argmax()
            share = np.linspace(0, rng.uniform(0.1, 0.6), len(frames))
            lost = boxes[frames, target, 2 + axis] * share
            boxes[frames, target, axis] -= np.sign(heading[axis]) * lost / 2
            boxes[frames, target, 2 + axis] -= lost
            boxes[frames, target, 4] *= 1 - share * rng.uniform(0, 1)


def _merge_neighbours(rng: np.random.Generator, hits: np.ndarray) -> None:
    """Give overlapping targets one box between them, in place."""
    reach, growth = rng.uniform(0.25, 0.75), rng.uniform(0, 0.6)
    offsets = (hits[:, :, None, :2] - hits[:, None, :, :2]) / hits[:, :, None, 2:4]
    close = np.triu(np.linalg.norm(offsets, axis=3) < reach, 1)
    for frame, *both in zip(*close.nonzero(), strict=True):
        first, second = rng.permutation(both)
        pair = hits[frame, [first, second]]
        if not np.isnan(pair).any():
            hits[frame, first, :2] += (pair[1, :2] - pair[0, :2]) * rng.uniform(0.15, 0.55)
            hits[frame, first, 2:4] += abs(pair[1, :2] - pair[0, :2]) * growth * rng.random()
            hits[frame, second] = np.nan


def _clutter(
    rng: np.random.Generator, scenario: Scenario, hits: np.ndarray, confidence: float
) -> np.ndarray:
    """One-frame blips, fixed spots such as windows that flicker, and second boxes on targets."""
    length = len(hits)
    real = hits[~np.isnan(hits[..., 0])]
    sizes = real[:, 2:4] if len(real) else np.full((1, 2), 8.0)
    blips, spots = 12, rng.integers(1, 12) * (rng.random() < 0.45)
    flicker = correlated_noise(rng, (length, spots), 0.9) + rng.normal(0, 0.6, spots)

    clutter = np.empty((length, blips + spots, 5))
    clutter[..., :2] = rng.random((length, blips + spots, 2)) * scenario.size
    clutter[..., 2:4] = sizes[rng.integers(len(sizes), size=clutter.shape[:2])]
    clutter[:, blips:] = clutter[:1, blips:]
    clutter[:, blips:, :2] += scenario.camera[:, None] + rng.normal(0, 0.5, (length, spots, 2))
    clutter[..., 2:4] *= np.exp(rng.normal(0, 0.1, (*clutter.shape[:2], 2)))
    logits = confidence + rng.uniform(0.4, 0.9) * rng.normal(size=clutter.shape[:2])
    logits[:, blips:] = rng.uniform(-1.6, -0.7) + 0.35 * flicker + rng.normal(0, 0.2, flicker.shape)
    clutter[..., 4] = expit(logits)
    if hits.shape[1] and rng.random() < 0.3:
        twin = hits[np.arange(length), rng.integers(hits.shape[1], size=length)]
        clutter[:, 0, :2] = twin[:, :2] + twin[:, 2:4] * rng.normal(0, 0.5, (length, 2))

    blipping = rng.random((length, blips)) < 0.35 * rng.random() ** 2
    shown = np.concatenate([blipping, flicker + rng.normal(0, 0.5, flicker.shape) > -0.3], 1)
    clutter[~shown | np.isnan(clutter[..., 0])] = np.nan
    return clutter
