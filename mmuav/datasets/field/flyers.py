"""Targets flown through scenes that are not their own, so that no scene gives a class away."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mmuav.datasets.field.moments import Moments
from mmuav.datasets.field.scene import NOW, OLDER, UNMOVED, Scene, log_uniform
from mmuav.datasets.field.targets import CENTRE, COUNTED, KIND, MEASURED, SIZE, cut_out
from mmuav.simulation.birds import draw_bird
from mmuav.simulation.sprites import (
    Sprite,
    disguise,
    draw_featureless,
    draw_sprite,
    paste,
    surroundings,
    through_camera,
)

DRONE, BIRD = 0, 1
FIRST_IDENTITY = 100_000  # beyond any label's
_SPRITES_A_CLIP = 150
_FAINTEST_STILL = 24  # grey levels; a fainter speck counts as a target only when it moves
_FAINTEST_ALONE = 45  # the same in a frame with no past, where dust cannot be seen to stand
_SHAPELY_WIDTH = 14  # pixels; a wider target is known by its shape, so it may be fainter


@dataclass(frozen=True)
class Flyer:
    """A target that is ready to paste: its look now and earlier, and its class."""

    now: Sprite
    earlier: Sprite
    kind: int


class Hangar:
    """Cut-outs of the footage's clear targets, by class and clip, and drawn drones and birds."""

    def __init__(
        self, rng: np.random.Generator, sources: Sequence[Moments], featureless: float = 0.0
    ) -> None:
        self.featureless = featureless
        self.drawn = [draw_sprite(rng) for _ in range(400)]
        self.birds = [draw_bird(rng) for _ in range(600)]
        self.drones: list[list[Sprite]] = []  # a list a source
        self.others: dict[int, list[list[Sprite]]] = {}  # a list a clip
        for moments in sources:
            clips = _cut_outs(moments)
            drones = [s for (kind, _), found in clips.items() if kind == DRONE for s in found]
            if drones := [sprite for sprite in drones if sprite.size.max() >= 9]:
                self.drones.append(sorted(drones, key=lambda sprite: sprite.size[0]))
            for (kind, _), found in clips.items():
                if kind > DRONE:
                    self.others.setdefault(kind, []).append(found)
        self._widths = [[sprite.size[0] for sprite in found] for found in self.drones]

    def flock(self, rng: np.random.Generator) -> list[Flyer]:
        """A few targets of one class and about one size, as one camera shows them."""
        blur, sharpening = rng.uniform(0.3, 1.0), max(rng.uniform(-0.6, 0.9), 0)
        chance = rng.random()
        if chance < 0.14:
            span = log_uniform(rng, 8, 36)
            return [
                self._drawn_bird(rng, span, blur, sharpening) for _ in range(rng.integers(1, 4))
            ]
        if self.others and chance < 0.4:
            kind = list(self.others)[rng.integers(len(self.others))]
            return [self._other(rng, kind, 0.7 * blur, sharpening) for _ in range(2)]
        width = log_uniform(rng, 3, 12) if rng.random() < 0.4 else log_uniform(rng, 8, 72)
        if self.featureless and rng.random() < self.featureless:
            return _featureless_flock(rng, min(blur, rng.uniform(0.1, 1)), sharpening)
        count = rng.integers(1, 6 if width < 24 else 3)
        sprites = self.drawn
        if self.drones and rng.random() < 0.8:
            source = rng.integers(len(self.drones))
            sprites = self.drones[source][np.searchsorted(self._widths[source], width / 1.6) :]
        sprites, disguised = sprites or self.drawn, rng.random() < 0.3
        flyers = []
        for pick in rng.integers(len(sprites), size=count):
            sprite = sprites[pick]
            if disguised:
                sprite = disguise(rng, Sprite(np.abs(sprite.strength), sprite.size))
            sprite = through_camera(sprite, width * rng.uniform(0.8, 1.25), blur, sharpening)
            flyers.append(Flyer(sprite, sprite, DRONE))
        return flyers

    def _drawn_bird(
        self, rng: np.random.Generator, span: float, blur: float, sharpening: float
    ) -> Flyer:
        poses = self.birds[rng.integers(len(self.birds))]
        zoom = span / poses[0].size.max()
        now, earlier = (
            through_camera(pose, pose.size[0] * zoom, blur, sharpening) for pose in poses
        )
        return Flyer(now, earlier, BIRD)

    def _other(self, rng: np.random.Generator, kind: int, blur: float, sharpening: float) -> Flyer:
        clips = [self.others[kind][pick] for pick in rng.integers(len(self.others[kind]), size=2)]
        # Large examples are rare, and are the ones whose shape can be learnt.
        clip = max(clips, key=lambda sprites: sprites[0].size.max())
        first = rng.integers(len(clip))
        zoom = min(rng.uniform(0.7, 1.4), rng.uniform(15, 64) / clip[first].size.max())
        sprite = clip[first]
        if kind == BIRD and rng.random() < 0.5:
            zoom = log_uniform(rng, 1, 1.6) * zoom
            sprite = disguise(rng, Sprite(np.abs(sprite.strength), sprite.size))
        now = earlier = through_camera(sprite, sprite.size[0] * zoom, blur, sharpening)
        if kind == BIRD:  # with its wings elsewhere
            other = clip[max(first - 1, 0)]
            earlier = through_camera(other, other.size[0] * zoom, blur, sharpening)
        return Flyer(now, earlier, kind)


def _featureless_flock(rng: np.random.Generator, blur: float, sharpening: float) -> list[Flyer]:
    width, sharpening = log_uniform(rng, 4, 26), sharpening * (rng.random() < 0.3)
    sprites = [
        through_camera(draw_featureless(rng), width * rng.uniform(0.8, 1.25), blur, sharpening)
        for _ in range(rng.integers(1, 5))
    ]
    return [Flyer(sprite, sprite, DRONE) for sprite in sprites]


def _cut_outs(moments: Moments) -> dict[tuple[int, int], list[Sprite]]:
    """The targets that stand clear of their background, by class and clip."""
    owners = np.repeat(np.arange(len(moments)), np.diff(moments.first_rows))
    clear = (moments.rows[:, [MEASURED, COUNTED]] > 0).all(1)
    sprites: dict[tuple[int, int], list[Sprite]] = {}
    for clip in np.unique(moments.clips):
        rows = (clear & (moments.clips[owners] == clip)).nonzero()[0]
        for row in rows[:: len(rows) // _SPRITES_A_CLIP + 1]:
            if found := cut_out(moments.image(owners[row])[..., NOW], moments.rows[row]):
                sprites.setdefault((int(moments.rows[row, KIND]), clip), []).append(found[0])
    return sprites


def fly(
    rng: np.random.Generator, scene: Scene, flock: Sequence[Flyer], prominence: float, dark: bool
) -> None:
    """Paste the flock, scattered or in a line, `prominence` times as strong as can just be seen."""
    width = flock[0].now.size[0]
    common_velocity = rng.normal(0, log_uniform(rng, 3, 400 if rng.random() < 0.2 else 60), 2)
    panning = scene.has_past and np.abs(scene.pan).sum() > 3
    followed = panning and rng.random() < 0.3
    in_line, centre = rng.random() < 0.25, rng.uniform(0, scene.side, 2)
    heading = rng.uniform(0, 2 * np.pi)
    step = np.array([np.cos(heading), 0.7 * np.sin(heading)]) * (width + 3) * rng.uniform(0.5, 1.8)
    for number, flyer in enumerate(flock):
        centre = centre + step + rng.normal(0, 1, 2) if in_line else rng.uniform(0, scene.side, 2)
        room = np.maximum(0.4 * np.maximum(scene.targets[:, SIZE], flyer.now.size), 4.5)
        taken = (np.abs(scene.targets[:, CENTRE] - centre) < room).all(1).any()
        if taken or centre.min() < 0 or centre.max() >= scene.side:
            continue
        velocity = (common_velocity + rng.normal(0, 4, 2)) * (0.02 if rng.random() < 0.15 else 1)
        if followed:  # nearly still in the image, but it wanders
            wander = np.exp(2j * np.pi * rng.random()) * log_uniform(rng, 0.7, 8)
            velocity = (np.array([wander.real, wander.imag]) - scene.pan) / scene.ages[OLDER]

        level, clutter = surroundings(scene.views[NOW], centre)
        moved = np.hypot(*velocity) * scene.ages[OLDER] > 2
        if moved:
            faintest = 9 + 1.2 * clutter + 0.15 * width
        elif width >= _SHAPELY_WIDTH:
            faintest = 15 + 1.5 * clutter
        else:
            faintest = (_FAINTEST_STILL if scene.has_past else _FAINTEST_ALONE) + 7 * clutter
        headroom = level if dark else 255 - level
        if headroom < faintest:
            continue
        contrast = min(faintest * prominence, 1.3 * headroom) * (-1 if dark else 1)
        for view, (image, age) in enumerate(zip(scene.views, scene.ages, strict=True)):
            place = centre - velocity * age - scene.pan * (view == UNMOVED)
            paste(image, flyer.earlier if age else flyer.now, place, contrast)
        row = [*centre, *flyer.now.size, flyer.kind, FIRST_IDENTITY + number, 1, 1]
        scene.targets = np.concatenate([scene.targets, [row]], dtype=np.float32)
