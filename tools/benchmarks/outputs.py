"""What the outputs cost: CPU time a frame for each, then memory and page size over a long night.

The tracks are made up, so that no detector runs.
"""

import argparse
import resource
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from mmuav.io.frames import Frame
from mmuav.outputs.writing import Outputs
from mmuav.structures.frames import FrameInfo
from mmuav.structures.tracks import Candidates, TrackedFrame, Tracks

SIZE = (640, 512)
LIFE = 20  # seconds


def made_up(seconds: float, rate: float, targets: int) -> Iterator[TrackedFrame]:
    """Targets cross noise, which is the costliest picture to store. Each is soon replaced."""
    image = np.random.default_rng(0).normal(100, 10, SIZE[::-1]).astype(np.uint8)
    lanes, info = np.arange(targets), FrameInfo(SIZE, 1 / rate)
    velocities, seen = np.tile([SIZE[0] / LIFE, 0], (targets, 1)), np.ones(targets, bool)
    for number in range(1, round(seconds * rate) + 1):
        lives, progress = np.divmod(number / rate / LIFE + lanes / targets, 1)
        ids = lives.astype(np.int64) * targets + lanes
        corners = np.column_stack([progress, lanes / targets]) * SIZE
        boxes = np.hstack([corners, corners + np.array([21, 16])])
        tracks = Tracks(ids, boxes, np.full(targets, 0.9), velocities, seen)
        frame = Frame.at_rate(number, rate, image)
        yield TrackedFrame(frame, tracks, info, ids, Candidates.among(tracks))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=10)
    parser.add_argument("--frame-rate", type=float, default=5, help="of the night")
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        frames = list(made_up(120, 25, targets=40))
        print("ms a frame with 40 tracks, closing included; each also keeps the closing count")
        for kind in ("count alone", "mot", "jsonl", "summary", "events", "review", "cvat"):
            paths: dict[str, Any] = {} if kind == "count alone" else {kind: Path(folder, kind)}
            start = time.process_time()
            Outputs(**paths).write(frames, 25)
            print(f"{kind:>12}: {1e3 * (time.process_time() - start) / len(frames):.3f}")
        del frames

        page = Path(folder, "night.html")
        for hours in (args.hours / 10, args.hours):
            outputs = Outputs(review=page, summary=Path(folder, "s"), events=Path(folder, "e"))
            outputs.write(made_up(3600 * hours, args.frame_rate, targets=5), args.frame_rate)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
            size = page.stat().st_size / 1e6
            tracks = len(outputs.history.tracks)
            print(
                f"{hours:g} h, {tracks} tracks: a page of {size:.1f} MB, peak memory {peak:.0f} MB"
            )


if __name__ == "__main__":
    main()
