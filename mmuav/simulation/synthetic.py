"""A thermal swarm that needs no files: drawn drones over drawn clouds and hills."""

import cv2
import numpy as np

from mmuav.simulation.flight import camera_path, swarm_paths, with_disappearances
from mmuav.simulation.sensor import digitise
from mmuav.simulation.sprites import draw_sprite, through_camera
from mmuav.simulation.video import SwarmVideo
from mmuav.structures.frames import DEFAULT_FRAME_RATE


def synthetic_swarm(
    seed: int = 0, length: int = 250, drones: int = 24, size: tuple[int, int] = (640, 512)
) -> SwarmVideo:
    """Formations that cross, while some drones vanish for a time and the camera jerks.

    Args:
        seed: The same seed gives the same video.
        length: Frames, at 25 a second.
        drones: How many there are.
        size: Width and height in pixels.
    """
    rng = np.random.default_rng(seed)
    scene = _landscape(rng, size)
    widths = rng.uniform(8, 20, drones)
    sprites = [through_camera(draw_sprite(rng), width, 0.6, 0.3) for width in widths]
    prominence = rng.uniform(5, 10, drones)
    paths = swarm_paths(rng, drones, length, size, DEFAULT_FRAME_RATE)
    paths = with_disappearances(rng, paths, 0.3, DEFAULT_FRAME_RATE)
    camera = camera_path(rng, length, DEFAULT_FRAME_RATE, jerks_a_second=0.2)
    return SwarmVideo(scene, sprites, prominence, paths, camera, DEFAULT_FRAME_RATE, seed=seed)


def _fractal(rng: np.random.Generator, size: tuple[int, int], roughness: float) -> np.ndarray:
    """Noise of unit spread at six scales, each `roughness` times as strong as the last."""
    field = np.zeros(size[::-1], np.float32)
    for octave in range(6):
        cells = [side * 2**octave // 200 + 2 for side in size[::-1]]
        layer = rng.standard_normal(cells, np.float32)
        field += roughness**octave * cv2.resize(layer, size, interpolation=cv2.INTER_CUBIC)
    return (field - field.mean()) / field.std()


def _landscape(rng: np.random.Generator, size: tuple[int, int]) -> np.ndarray:
    """A cold sky that warms towards a ridge, (H, W) uint8."""
    depth = np.linspace(0, 1, size[1], dtype=np.float32)[:, None]
    sky = 50 + 45 * depth + 16 * _fractal(rng, size, 0.5)
    ground = 125 + 10 * _fractal(rng, size, 0.75)
    ridge = 0.87 + 0.03 * _fractal(rng, size, 0.5)[0]
    return digitise(cv2.GaussianBlur(np.where(depth > ridge, ground, sky), (0, 0), 1.0))
