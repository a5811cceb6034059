"""Time the shipped models on every backend, and their peers, on one labelled video.

Each row runs in a fresh process, whose start-up is not timed. The peers need `pip install
trackers`, and for YOLOv12n another Python that has `ultralytics`, which is AGPL.
"""

import argparse
import resource
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import speed_peers
import torch
from tabulate import tabulate
from torch.utils.flop_counter import FlopCounterMode

from mmuav.apis import Tracker
from mmuav.cli.track_jobs import load_quickly
from mmuav.deploy.loading import load_plain_model
from mmuav.engine.launch import one_line_errors
from mmuav.evaluation.scores import score_sequence
from mmuav.io.mot_files import read_mot_file
from mmuav.io.track_files import TrackFile, mot_lines
from mmuav.io.video import VideoFile
from mmuav.models.mot.base import StreamingMOTModel
from mmuav.outputs.writing import Outputs
from mmuav.runtime.loop import track_frames
from mmuav.shipped import SHIPPED_MODELS

BACKENDS = ("torch", "onnxruntime", "onnxruntime int8", "openvino", "openvino int8")
STAGES = ("decode", "camera, history", "detect", "associate", "write")
LATENCY_FRAMES, WARM_UP_FRAMES = 210, 10


def measure(name: str, backend: str, args: argparse.Namespace) -> dict[str, Any]:
    """The whole video as `mmuav track` runs it, then some of its frames one at a time."""
    runtime, _, int8 = backend.partition(" ")
    model = load_quickly(name, backend=runtime, int8=args.calibration if int8 else None)
    video = VideoFile(args.video)
    Tracker(model).update(np.zeros(video.size[::-1], np.uint8))  # compiles for this size
    with TemporaryDirectory() as folder:
        outputs = Outputs(Path(folder, "tracks.txt"))
        start = time.perf_counter()
        outputs.write(track_frames(model, video), video.frame_rate)
        speed = outputs.frames_written / (time.perf_counter() - start)
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
        result = read_mot_file(outputs.paths[0], "result")
        stages = stage_times(model, video, outputs.paths[0])
    return {
        "model": name,
        "backend": backend,
        "HOTA": score_sequence(read_mot_file(args.labels, "truth"), result).summary()["HOTA"],
        "frames/s": speed,
        "MB": round(megabytes),
        "median ms": np.median(stages.sum(1)),
        "99% ms": np.percentile(stages.sum(1), 99),
        **dict(zip(STAGES, np.median(stages, 0), strict=True)),
    }


@torch.inference_mode()
def stage_times(model: StreamingMOTModel, video: VideoFile, out: Path) -> np.ndarray:
    """Milliseconds, a row a frame and a column for each of `STAGES`."""
    stream, marks = model.new_stream(), [time.perf_counter()]

    def timed(value: Any) -> Any:
        marks.append(time.perf_counter())
        return value

    with closing(video.frames()) as frames, closing(TrackFile(out, mot_lines)) as file:
        for frame in map(timed, islice(frames, LATENCY_FRAMES)):
            prepared = timed(model.prepare(stream, frame.pixels, frame.elapsed))
            (found,) = timed(model.detect([prepared]))
            file.write(frame, timed(model.associate(stream, found, prepared.info)))
            timed(None)
    return 1000 * np.diff(marks).reshape(-1, len(STAGES))[WARM_UP_FRAMES:]


def multiply_adds(name: str, size: tuple[int, int]) -> float:
    """Of a shipped detector, for one frame."""
    model = load_plain_model(name)
    frame = model.prepare(model.new_stream(), np.zeros(size[::-1], np.uint8), elapsed=1)
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        model.detect([frame])
    return counter.get_total_flops() / 2


def peak_rate() -> float:
    """Multiply-adds a second in a large float32 matrix product."""
    matrix = torch.rand(2048, 2048)
    return len(matrix) ** 3 / speed_peers.median_ms(lambda: matrix @ matrix) * 1000


def alone(function: Callable, *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def plot(rows: Sequence[dict], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((7, 3.6), dpi=110, layout="constrained")
    axes = figure.subplots()
    for row in rows:
        colour, mark = SHIPPED_MODELS.index(row["model"]), "osD^v"[BACKENDS.index(row["backend"])]
        label = f"{row['model']}, {row['backend']}"
        axes.scatter(row["frames/s"], row["HOTA"], color=f"C{colour}", marker=mark, label=label)
    axes.set(xlabel="frames a second, decoding and writing included", ylabel="HOTA", xlim=0)
    axes.margins(y=0.3)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", fontsize=8, frameon=False)
    figure.savefig(path)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--calibration", type=Path, help="for int8; by default the video itself")
    parser.add_argument("--models", nargs="+", choices=SHIPPED_MODELS, default=SHIPPED_MODELS)
    parser.add_argument("--backends", nargs="+", choices=BACKENDS, default=BACKENDS)
    parser.add_argument("--peers", action="store_true", help="RTMDet-tiny, ByteTrack and BoT-SORT")
    parser.add_argument(
        "--yolo-python", metavar="PYTHON", help="also time YOLOv12n, in this Python"
    )
    parser.add_argument("--plot", type=Path, metavar="PNG", help="draw accuracy against speed")
    args = parser.parse_args(argv)
    args.calibration = args.calibration or args.video
    with one_line_errors():
        size = VideoFile(args.video).size
        rows = [
            alone(measure, name, backend, args) for name in args.models for backend in args.backends
        ]
    tables, peak = [rows], peak_rate()
    work = {name: multiply_adds(name, size) for name in args.models}
    for row in rows:
        row["% of peak"] = round(100 * work[row["model"]] / (row["detect"] / 1000) / peak)

    detectors = [alone(speed_peers.rtmdet, size)] if args.peers else []
    detectors += [alone(speed_peers.yolo, args.yolo_python, size)] if args.yolo_python else []
    tables += [detectors] if detectors else []
    tables += [alone(speed_peers.peer_trackers, args.video, args.labels)] if args.peers else []
    for table in tables:
        print(tabulate(table, "keys", "github", floatfmt=".1f"), end="\n\n")
    print(
        f"{torch.get_num_threads()} threads; peak {peak / 1e9:.0f} billion multiply-adds a second"
    )
    print(", ".join(f"{name}: {count / 1e6:.0f} million a frame" for name, count in work.items()))
    if args.plot:
        plot(rows, args.plot)


if __name__ == "__main__":
    main()
