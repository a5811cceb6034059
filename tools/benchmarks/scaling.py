"""Measure how time grows with the number of targets, and with the length of the video."""

import argparse
import resource
import time
from itertools import cycle, islice

import numpy as np
import torch

from mmuav.apis import Tracker, load_model
from mmuav.models.mot.base import StreamingMOTModel
from mmuav.runtime import BACKENDS
from mmuav.simulation.synthetic import synthetic_swarm

TARGETS = (40, 400)
FRAMES = (300, 3000)
SIZE = (640, 512)


def association_ms(model: StreamingMOTModel, targets: int) -> float:
    """The median for a frame, with all targets in the one field of view and 5% missed."""
    rng, tracker, seconds = np.random.default_rng(0), Tracker(model), []
    starts, velocities = rng.random((targets, 2)) * SIZE, rng.normal(0, 0.5, (targets, 2))
    for step in range(200):
        corners = starts + step * velocities + rng.normal(0, 0.4, starts.shape)
        corners = corners[rng.random(targets) > 0.05]
        boxes, scores = np.hstack([corners, corners + 8]), rng.uniform(0.6, 0.9, len(corners))
        start = time.perf_counter()
        tracker.update_boxes(boxes, scores, frame_size=SIZE)
        seconds.append(time.perf_counter() - start)
    return 1000 * float(np.median(seconds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=BACKENDS, default="torch")
    backend = parser.parse_args().backend
    torch.set_num_threads(1)
    model = load_model("nano", backend=backend)
    images = [frame.pixels for frame in synthetic_swarm(length=75, drones=40).frames()]
    for length in FRAMES:
        tracker, start = Tracker(model), time.perf_counter()
        for image in islice(cycle(images + images[::-1]), length):
            tracker.update(image)
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
        print(f"{length} frames: {time.perf_counter() - start:.2f} s, at most {megabytes:.0f} MB")
    for targets in TARGETS:
        print(f"{targets} targets: {association_ms(model, targets):.2f} ms a frame")


if __name__ == "__main__":
    main()
