"""Training crops for the compact detector: real scenes, with more drones flown over them."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from mmdet.registry import DATASETS, TASK_UTILS
from mmdet.structures import DetDataSample
from mmengine.structures import InstanceData
from torch.utils.data import Dataset

from mmuav.datasets.footage import Scene, cut_sprites
from mmuav.runtime.frames.camera_motion import CameraMotion
from mmuav.runtime.frames.temporal import stack_channels
from mmuav.simulation.sensor import digitise, draw_blemishes, draw_overlay, motion_blur
from mmuav.simulation.sprites import disguise, draw_sprite, paste, surroundings, through_camera

_CELL = 32  # pixels; the grid on which clutter is measured
_FAINTEST_STILL = 24  # grey levels; a fainter speck counts as a drone only when it moves
_FAINTEST_ALONE = 45  # the same in a frame with no history, where dust cannot be seen to stand
_SHAPELY_WIDTH = 16  # pixels; a wider drone is known by its shape, so it may be fainter


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


class _Source:
    """One entry of `SwarmCrops.sources`, with what sampling needs to know of its scenes."""

    def __init__(
        self,
        footage: dict,
        weight: float = 1.0,
        zoom: tuple[float, float] = (0.5, 1.4),
        untouched: float = 0.15,
        stretch: float = 0.0,
    ) -> None:
        self.scenes: list[Scene] = TASK_UTILS.build(footage)
        self.weight, self.zoom, self.untouched, self.stretch = weight, zoom, untouched, stretch
        self.sprites = cut_sprites(self.scenes)
        self.backgrounds = [_background_path(scene) for scene in self.scenes]
        self.frames = [
            (s, f) for s, scene in enumerate(self.scenes) for f in range(len(scene.frames))
        ]
        self.clutter = [_clutter(self.scenes[s].frames[f]) for s, f in self.frames]
        self.frame_clutter = np.cumsum([cells[-1] for cells in self.clutter])


def _background_path(scene: Scene) -> np.ndarray:
    """Where the front end would believe the background to be in each frame, (T, 2)."""
    if scene.frame_rate is None:
        return np.zeros((len(scene.frames), 2))
    camera = CameraMotion()
    return np.cumsum([camera(frame) or (0, 0) for frame in scene.frames], 0)


def _clutter(frame: np.ndarray) -> np.ndarray:
    """The running sum over grid cells of their texture and specks, to draw busy places often."""
    detail = cv2.absdiff(frame, cv2.blur(frame, (7, 7)))
    cells = (frame.shape[1] // _CELL, frame.shape[0] // _CELL)
    texture, specks = (
        cv2.resize(values, cells, interpolation=cv2.INTER_AREA)
        for values in (detail, cv2.dilate(detail, np.ones((15, 15), np.uint8)))
    )
    return np.cumsum(np.minimum(texture, 4) + np.minimum(specks, 20) / 3)


def _draw(rng: np.random.Generator, running_sum: np.ndarray) -> int:
    return int(np.searchsorted(running_sum, rng.random() * running_sum[-1]))


@dataclass
class _Crop:
    """A view now and at earlier times. `images` are float32, the present first."""

    images: list[np.ndarray]
    ages: list[float]
    drones: np.ndarray
    unclear: np.ndarray


@DATASETS.register_module()
class SwarmCrops(Dataset):
    """Endless crops in `TemporalFrames`' channels, each fixed by the seed and its index.

    Args:
        sources: Each has `footage` (a reader from `mmuav.datasets.footage`), a sampling `weight`,
            a `zoom` range, and the share of crops left `untouched`, which keep the source's own
            look and box convention. `stretch` is the spread of the logarithm of a further zoom
            along each axis, so that a drone's size must be measured and cannot be learnt by heart.
        lags: The front end's.
        size: The crops' side in pixels.
        widths: The range of pasted drones' widths in pixels. Most are near the lower end.
        disguised: The share of crops whose drones are of any size alike, and `disguise`d.
        spacing: How near pasted drones may be to others, in box sizes.
        seed: Selects the crops.
        length: The number of crops.
    """

    metainfo = dict(classes=("drone",))  # noqa: RUF012

    def __init__(
        self,
        sources: Sequence[dict],
        lags: Sequence[float],
        size: int = 128,
        widths: tuple[float, float] = (3, 60),
        disguised: float = 0.0,
        spacing: float = 0.55,
        seed: int = 0,
        length: int = 2_000_000,
    ) -> None:
        self.sources = [_Source(**source) for source in sources]
        self.lags, self.size, self.widths, self.seed, self.length = lags, size, widths, seed, length
        self.disguised, self.spacing = disguised, spacing
        self._source_weights = np.cumsum([source.weight for source in self.sources])
        rng = np.random.default_rng(seed)
        drawn = [draw_sprite(rng) for _ in range(500)]
        self._sprite_sets = [drawn, *(s.sprites for s in self.sources if s.sprites)]
        self._noise = rng.standard_normal((4 * size, 4 * size), np.float32)
        self._noise[2 * size :] = 2.5 * cv2.GaussianBlur(self._noise[2 * size :], (0, 0), 0.8)

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> dict:
        rng = np.random.default_rng([self.seed, index])
        source = self.sources[_draw(rng, self._source_weights)]
        untouched = rng.random() < source.untouched
        crop = self._cut(rng, source, untouched)
        if untouched:
            frames = [digitise(image) for image in crop.images]
        else:
            self._vary_scene(rng, crop)
            self._add_drones(rng, crop)
            if rng.random() < 0.1:
                self._occlude(rng, crop)
            frames = self._film(rng, crop)
        pixels = stack_channels(frames[0], frames[1:] or frames * len(self.lags))

        # Track 3 cuts boxes at the border. A drone that is mostly outside may or may not have one.
        inside = crop.drones.clip(0, self.size)
        visible = _areas(inside) / (_areas(crop.drones) + 1e-9)
        unclear = np.concatenate([crop.unclear, inside[(visible > 0) & (visible < 0.3)]])
        boxes = torch.from_numpy(inside[visible >= 0.3]).float()
        sample = DetDataSample(metainfo=dict(img_shape=pixels.shape[:2]))
        sample.gt_instances = InstanceData(
            bboxes=boxes, labels=torch.zeros(len(boxes), dtype=torch.long)
        )
        if len(unclear):
            sample.ignored_instances = InstanceData(bboxes=torch.from_numpy(unclear).float())
        return dict(inputs=torch.from_numpy(pixels).permute(2, 0, 1), data_samples=sample)

    def _cut(self, rng: np.random.Generator, source: _Source, untouched: bool) -> _Crop:
        """A real view, on a drone or on clutter, with its history as the front end aligns it."""
        on_drone = rng.random() < (0.6 if untouched else 0.25)
        pick = rng.integers(len(source.frames)) if on_drone else _draw(rng, source.frame_clutter)
        number, now = source.frames[pick]
        scene, background = source.scenes[number], source.backgrounds[number]
        extent = np.array(scene.frames[now].shape[::-1])
        drones = scene.drones[now]
        scale = 1.0 if untouched or rng.random() < 0.3 else _log_uniform(rng, *source.zoom)
        stretch = np.exp(rng.normal(0, source.stretch, 2)) if source.stretch else np.ones(2)
        zoom = np.maximum(scale * stretch, self.size / extent.min())
        span = self.size / zoom
        if on_drone and len(drones):
            centre = drones[rng.integers(len(drones))].reshape(2, 2).mean(0)
        else:
            row, column = divmod(_draw(rng, source.clutter[pick]), extent[0] // _CELL)
            centre = (np.array([column, row]) + 0.5) * _CELL
        corner = np.floor((centre - span * rng.uniform(0.15, 0.85, 2)).clip(0, extent - span))

        ages = [0.0]
        if rng.random() > (0.15 if scene.frame_rate else 0.6 if untouched else 0.25):
            # A video's first moments have less history than the lags ask for.
            oldest = rng.uniform(0.04, max(self.lags)) if rng.random() < 0.1 else np.inf
            ages += [min(lag, oldest) for lag in self.lags]
        drift = _alignment_error(rng, real=scene.frame_rate is not None, untouched=untouched)
        images = []
        for age in ages:
            then = max(now - round(age * (scene.frame_rate or 0)), 0)
            error = (drift + rng.normal(0, 0.3, 2) * np.abs(drift).max()) * age / max(self.lags)
            origin = corner + background[then] - background[now] + error / zoom
            images.append(_view(scene.frames[then], origin, zoom, self.size))
        unclear = scene.unclear[now]
        if scene.frame_rate is None:
            # Labellers saw these move. In a still they would teach that dust is a drone.
            faint = np.array(
                [_span(scene.frames[now], box) < _FAINTEST_STILL for box in drones], bool
            )
            drones, unclear = drones[~faint], np.vstack([unclear, drones[faint]])
        origin, zoom = np.tile(corner, 2), np.tile(zoom, 2)
        return _Crop(images, ages, (drones - origin) * zoom, (unclear - origin) * zoom)

    def _vary_scene(self, rng: np.random.Generator, crop: _Crop) -> None:
        """Turn or mirror the scene, vary its tones and sharpness, and add a camera's marks."""
        mean = cv2.mean(crop.images[0])[0]
        gain = _log_uniform(rng, 0.5, 1.7)
        offset = mean + rng.uniform(-50, 50) - gain * mean
        crop.images = [image * np.float32(gain) + np.float32(offset) for image in crop.images]
        if rng.random() < 0.25:
            amount = rng.uniform(-0.8, 1.5)
            crop.images = [
                cv2.addWeighted(image, 1 + amount, cv2.blur(image, (3, 3)), -amount, 0)
                for image in crop.images
            ]
        if not _areas(np.vstack([crop.drones, crop.unclear]).clip(0, self.size)).any():
            turns = rng.integers(4) if rng.random() < 0.5 else 0
            crop.images = [np.rot90(image, turns).copy() for image in crop.images]
        if rng.random() < 0.5:
            crop.images = [cv2.flip(image, 1) for image in crop.images]
            crop.drones, crop.unclear = (
                boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (self.size, 0, self.size, 0)
                for boxes in (crop.drones, crop.unclear)
            )
        if rng.random() < 0.3:
            strongest = _FAINTEST_STILL if len(crop.ages) > 1 else _FAINTEST_ALONE
            blemishes = draw_blemishes(rng, self.size, 0.75 * strongest)
            crop.images = [image + blemishes for image in crop.images]
        if rng.random() < 0.1:
            # Text stays where it is in the frame, so aligning a panning camera's frames moves it.
            overlay, pan = draw_overlay(rng, self.size), rng.normal(0, 20, 2) * rng.integers(2)
            for image, age in zip(crop.images, crop.ages, strict=True):
                image += np.roll(overlay, (pan * age).astype(int), (0, 1))

    def _add_drones(self, rng: np.random.Generator, crop: _Crop) -> None:
        """Fly a few alike drones through the crop, scattered or in a line."""
        low, high = self.widths
        kind = rng.random()
        disguised = kind >= 1 - self.disguised
        width = _log_uniform(
            rng, low, min(4 * low, high) if kind < 0.75 and not disguised else high
        )
        count = rng.integers(0, 8 if width < _SHAPELY_WIDTH and len(crop.ages) > 1 else 3)
        sprites = self._sprite_sets[rng.integers(len(self._sprite_sets))]
        blur, sharpening = rng.uniform(0.4, 1.1), max(rng.uniform(-0.5, 1.0), 0)
        swarm_velocity = rng.normal(0, _log_uniform(rng, 4, 60), 2)
        prominence = _log_uniform(rng, 1, 7)
        dark = rng.random() < 0.12
        in_line, centre = rng.random() < 0.2, rng.uniform(0, self.size, 2)
        heading = rng.uniform(0, 2 * np.pi)
        step = np.array([np.cos(heading), np.sin(heading)]) * (width + 3)
        step *= rng.uniform(2 * self.spacing - 0.3, 2)
        for _ in range(count):
            centre = (
                centre + step + rng.normal(0, 1, 2) if in_line else rng.uniform(0, self.size, 2)
            )
            others = (crop.drones[:, :2] + crop.drones[:, 2:]) / 2
            sizes = crop.drones[:, 2:] - crop.drones[:, :2]
            taken = (np.abs(others - centre) < np.maximum(self.spacing * sizes, 5)).all(1).any()
            if taken or centre.min() < 0 or centre.max() >= self.size:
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
                faintest = (_FAINTEST_STILL if crop.ages[-1] else _FAINTEST_ALONE) + 5 * clutter
            sign = -1 if dark or (moved and level + faintest > 255) else 1
            room = level if sign < 0 else 255 - level
            if room < faintest:
                continue
            contrast = sign * min(faintest * prominence * rng.uniform(1, 1.5), 1.3 * room)
            for image, age in zip(crop.images, crop.ages, strict=True):
                paste(image, sprite, centre - velocity * age, contrast * rng.uniform(0.9, 1.1))
            box = np.concatenate([centre - sprite.size / 2, centre + sprite.size / 2])
            crop.drones = np.vstack([crop.drones, box])

    def _occlude(self, rng: np.random.Generator, crop: _Crop) -> None:
        """Move something large across the view: it hides drones, and its edges are none."""
        low = rng.integers(-20, self.size - 20, 2)
        sides, velocity = rng.integers(30, 120, 2), rng.normal(0, 25, 2)
        grain = self._noise[-sides[1] :, -sides[0] :] * rng.uniform(0, 4)
        patch = grain + np.float32(cv2.mean(crop.images[0])[0] + rng.normal(0, 35))
        for image, age in zip(crop.images, crop.ages, strict=True):
            move = np.c_[np.eye(2), low - velocity * age]
            cv2.warpAffine(patch, move, image.shape, image, borderMode=cv2.BORDER_TRANSPARENT)
        covered = _areas(crop.drones.clip(np.tile(low, 2), np.tile(low + sides, 2)))
        share = covered / (_areas(crop.drones) + 1e-9)
        crop.unclear = np.vstack([crop.unclear, crop.drones[(share > 0.4) & (share < 0.8)]])
        crop.drones = crop.drones[share <= 0.4]

    def _film(self, rng: np.random.Generator, crop: _Crop) -> list[np.ndarray]:
        """Add each frame's own blur, gain drift, noise and compression; perhaps go black-hot."""
        quality = int(rng.integers(45, 90)) if rng.random() < 0.3 else None
        black_hot = rng.random() < 0.2
        # Leaves move and encoders guess, so textured places flicker more than flat ones.
        shimmer = rng.uniform(0, 0.35) if rng.random() < 0.4 else 0
        texture = cv2.absdiff(crop.images[0], cv2.blur(crop.images[0], (5, 5)))
        noise = _log_uniform(rng, 0.3, 3.0) + shimmer * np.minimum(texture, 20)
        frames = []
        for image, age in zip(crop.images, crop.ages, strict=True):
            if rng.random() < 0.04:
                image = motion_blur(image, rng.normal(0, 3, 2))
            x, y = rng.integers(3 * self.size, size=2)
            grain = self._noise[y : y + self.size, x : x + self.size]
            gain, offset = rng.normal((1, 0), (0.03 * age, 3 * age))
            frame = digitise(cv2.addWeighted(image, gain, grain * noise, 1, offset), quality)
            frames.append(255 - frame if black_hot else frame)
        return frames


def _span(frame: np.ndarray, box: np.ndarray) -> int:
    """The range of grey levels in a corner box."""
    left, top, right, bottom = box.astype(int).clip(0)
    patch = frame[top : bottom + 1, left : right + 1]
    return int(np.ptp(patch)) if patch.size else 0


def _areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, 2:] - boxes[:, :2]).prod(1)


def _alignment_error(rng: np.random.Generator, real: bool, untouched: bool) -> np.ndarray:
    """Pixels by which the oldest frame is misaligned: mostly a fraction, at times a failure."""
    if real and (untouched or rng.random() < 0.7):
        return np.zeros(2)
    return rng.normal(
        0, _log_uniform(rng, 1, 25) if rng.random() < 0.15 else _log_uniform(rng, 0.05, 0.7), 2
    )


def _view(frame: np.ndarray, origin: np.ndarray, zoom: np.ndarray, size: int) -> np.ndarray:
    """The float32 square whose top left corner is at `origin`, with this zoom along x and y."""
    if zoom.max() < 0.7:  # or interpolation would skip pixels
        frame = cv2.resize(frame, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        origin, zoom = origin / 2, zoom * 2
    x, y = (0.5 - origin) * zoom - 0.5
    move = np.array([[zoom[0], 0, x], [0, zoom[1], y]])
    view = cv2.warpAffine(frame, move, (size, size), borderMode=cv2.BORDER_REPLICATE)
    return view.astype(np.float32)
