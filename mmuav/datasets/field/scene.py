"""One training crop on its way from a real moment to the detector's channels."""

from dataclasses import dataclass

import cv2
import numpy as np

from mmuav.datasets.field.moments import Moments
from mmuav.datasets.field.targets import CENTRE, COUNTED, SIZE
from mmuav.simulation.sensor import draw_overlay, motion_blur

NOW, RECENT, OLDER, UNMOVED = range(4)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


@dataclass
class Scene:
    """A square of `Views`.

    Attributes:
        views: (4, S, S) float32.
        ages: Each view's age in seconds, (4,); all 0 for a frame with no past.
        pan: How far the background has moved since the older views, in pixels, (2,).
        targets: (N, 8), some of them outside.
    """

    views: np.ndarray
    ages: np.ndarray
    pan: np.ndarray
    targets: np.ndarray

    @property
    def side(self) -> int:
        return self.views.shape[1]

    @property
    def has_past(self) -> bool:
        return bool(self.ages[OLDER])

    def mirror(self) -> None:
        self.views = np.ascontiguousarray(self.views[:, :, ::-1])
        self.targets[:, 0], self.pan[0] = self.side - self.targets[:, 0], -self.pan[0]

    def shift(self, view: int, move: np.ndarray) -> None:
        """Move one view. The present fills what that leaves bare, as in the front end."""
        self.views[view] = cv2.warpAffine(
            self.views[view],
            np.array([[1, 0, move[0]], [0, 1, move[1]]]),
            (self.side, self.side),
            self.views[NOW].copy(),
            borderMode=cv2.BORDER_TRANSPARENT,
        )


def cut_scene(
    moments: Moments, index: int, point: np.ndarray, place: np.ndarray, zoom: np.ndarray, side: int
) -> Scene:
    """The square that shows `point` of a moment at the fractions `place`, zoomed along x and y."""
    image = moments.image(index)
    extent, span = np.array(image.shape[1::-1]), side / zoom
    corner = np.floor(np.minimum(np.maximum(point - span * place, 0), np.maximum(extent - span, 0)))
    (left, top), (right, bottom) = corner.astype(int), np.ceil(corner + span).astype(int)
    patch, scale = image[top:bottom, left:right], zoom
    while scale.max() < 0.7:  # or interpolation would skip pixels
        patch = cv2.resize(patch, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        scale = scale * 2
    if patch.shape[:2] != (side, side) or (scale != 1).any():
        move = np.array([[scale[0], 0, (scale[0] - 1) / 2], [0, scale[1], (scale[1] - 1) / 2]])
        patch = cv2.warpAffine(patch, move, (side, side), borderMode=cv2.BORDER_REPLICATE)
    views = np.empty((4, side, side), np.float32)
    views[:] = cv2.split(patch)
    targets = moments.targets(index).copy()
    targets[:, CENTRE] = (targets[:, CENTRE] - corner) * zoom
    targets[:, SIZE] *= zoom
    recent, older = moments.ages[index]
    return Scene(views, np.array([0, recent, older, older]), moments.pans[index] * zoom, targets)


def vary_camera(rng: np.random.Generator, scene: Scene) -> None:
    """Let a camera that stood still pan, and the front end misjudge a pan or miss it."""
    if np.abs(scene.pan).sum() < 1 and rng.random() < 0.4:
        scene.pan = rng.normal(0, log_uniform(rng, 1, 40), 2)
        scene.views[UNMOVED] = scene.views[OLDER]
        scene.shift(UNMOVED, -scene.pan)
    chance = rng.random()
    if chance < 0.3:
        missed = chance < 0.07
        error = rng.normal(0, log_uniform(rng, 2, 30) if missed else log_uniform(rng, 0.1, 0.9), 2)
        scene.shift(RECENT, error * rng.uniform(0, 1))
        scene.shift(OLDER, error)
        if missed:
            scene.views[UNMOVED], scene.pan = scene.views[OLDER], np.zeros(2)


def mark_sensor(rng: np.random.Generator, scene: Scene) -> None:
    """Add dust, hot pixels or burnt-in text, which stay on their pixels while the scene pans."""
    marks = np.zeros(scene.views.shape[1:], np.float32)
    kind = rng.random()
    if kind < 0.25:
        marks = draw_overlay(rng, scene.side)
    else:
        marks[tuple(rng.integers(scene.side, size=(2, 4)))] = rng.uniform(-0.6, 1, 4)
        if kind < 0.5:
            marks = cv2.blur(marks, (2, 2)) * 4 if kind < 0.33 else marks
            marks *= log_uniform(rng, 20, 200)
        else:
            marks = cv2.GaussianBlur(marks, (0, 0), log_uniform(rng, 0.5, 2))
            # Under a still camera, a strong speck cannot be told from a hovering drone.
            strongest = 150 if np.abs(scene.pan).sum() > 3 else 30
            marks *= log_uniform(rng, 10, strongest) / max(np.abs(marks).max(), 1e-6)
    for view, age in enumerate(scene.ages):
        x, y = np.rint(scene.pan * age / max(scene.ages[OLDER], 1e-6) * (view != UNMOVED))
        move = np.array([[1, 0, x], [0, 1, y]])
        scene.views[view] += cv2.warpAffine(marks, move, marks.shape) if x or y else marks


def occlude(rng: np.random.Generator, scene: Scene) -> None:
    """Move something large across the view: it hides targets, and its edges are none."""
    low = rng.integers(-20, scene.side - 20, 2)
    sides, velocity = rng.integers(30, 120, 2), rng.normal(0, 35, 2)
    cloud = rng.normal(0, rng.uniform(0, 12), (4, 4)) + scene.views[NOW].mean() + rng.normal(0, 30)
    patch = cv2.resize(cloud.astype(np.float32), sides.tolist(), interpolation=cv2.INTER_CUBIC)
    for view, (image, age) in enumerate(zip(scene.views, scene.ages, strict=True)):
        move = np.c_[np.eye(2), np.rint(low - velocity * age - scene.pan * (view == UNMOVED))]
        cv2.warpAffine(patch, move, image.shape, image, borderMode=cv2.BORDER_TRANSPARENT)
    centres, sizes = scene.targets[:, CENTRE], scene.targets[:, SIZE]
    covered = np.minimum(centres + sizes / 2, low + sides) - np.maximum(centres - sizes / 2, low)
    share = (covered.clip(0) / sizes).prod(1)
    scene.targets[share > 0.5, COUNTED] = 0
    scene.targets = scene.targets[share < 0.75]


def film(
    rng: np.random.Generator, scene: Scene, noise: np.ndarray, plain: bool
) -> list[np.ndarray]:
    """The views as uint8. Unless `plain`, each gets a gain drift and a piece of unit `noise`."""
    if plain:
        return list(scene.views.astype(np.uint8))
    strength = log_uniform(rng, 0.3, 2.5)
    if rng.random() < 0.05:
        scene.views[NOW] = motion_blur(scene.views[NOW], rng.normal(0, 4, 2))
    places = rng.integers(len(noise) - scene.side, size=(3, 2))
    drifts = rng.normal(0, (0.02, 2), (3, 2))
    frames = []
    for view, own in enumerate((NOW, RECENT, OLDER, OLDER)[: 4 if scene.has_past else 1]):
        (x, y), (gain, offset) = places[own], drifts[own] * scene.ages[view]
        grain = noise[y : y + scene.side, x : x + scene.side]
        frames.append(
            cv2.addWeighted(scene.views[view], 1 + gain, grain, strength, offset, dtype=cv2.CV_8U)
        )
    return frames * (4 // len(frames))
