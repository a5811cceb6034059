"""The peers of speed.py. Detectors have random weights, and only their forward pass is timed."""

import subprocess
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from mmdet.registry import MODELS
from mmengine import init_default_scope
from mmengine.hub import get_config

from mmuav.apis import load_model
from mmuav.evaluation.scores import score_sequence
from mmuav.extras import require
from mmuav.io.mot_files import MotTable, read_mot_file
from mmuav.io.video import VideoFile

RUNS = 20
# Run by the other Python, with the graph's path, the width and the height. It prints milliseconds.
YOLO_SCRIPT = f"""
import os, statistics, sys, timeit
os.environ["YOLO_OFFLINE"] = "1"
import torch, ultralytics
model = ultralytics.YOLO("yolo12n.yaml").model.eval().fuse()
image = torch.rand(1, 3, int(sys.argv[3]), int(sys.argv[2]))
with torch.no_grad():
    seconds = statistics.median(timeit.repeat(lambda: model(image), number=1, repeat={RUNS}))
    torch.onnx.export(model, image, sys.argv[1], opset_version=17)
print(1000 * seconds)
"""


def median_ms(run: Callable[[], object]) -> float:
    return 1000 * float(np.median(timeit.repeat(run, number=1, repeat=RUNS)))


@torch.no_grad()
def rtmdet(size: tuple[int, int]) -> dict:
    init_default_scope("mmdet")
    model = MODELS.build(get_config("mmdet::rtmdet/rtmdet_tiny_8xb32-300e_coco.py").model).eval()
    image = torch.rand(1, 3, *size[::-1])
    row = {"detector": "RTMDet-tiny", "torch ms": median_ms(lambda: model(image))}
    with TemporaryDirectory() as folder:
        torch.onnx.export(model, image, f"{folder}/graph.onnx", opset_version=17)
        return row | _exported(Path(folder, "graph.onnx"), size)


def yolo(python: str, size: tuple[int, int]) -> dict:
    with TemporaryDirectory() as folder:
        graph = Path(folder, "graph.onnx")
        command = [python, "-c", YOLO_SCRIPT, str(graph), *map(str, size)]
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        row = {"detector": "YOLOv12n", "torch ms": float(printed.split()[-1])}
        return row | _exported(graph, size)


def _exported(graph: Path, size: tuple[int, int]) -> dict[str, float]:
    image = np.random.default_rng(0).random((1, 3, *size[::-1]), np.float32)
    session = require("onnxruntime").InferenceSession(graph, providers=["CPUExecutionProvider"])
    feed = {session.get_inputs()[0].name: image}
    compiled = require("openvino").Core().compile_model(graph, "CPU")
    return {
        "onnxruntime ms": median_ms(lambda: session.run(None, feed)),
        "openvino ms": median_ms(lambda: compiled(image)),
    }


@torch.inference_mode()
def peer_trackers(path: Path, labels: Path) -> list[dict]:
    """`trackers`' defaults on the compact detector's boxes. BoT-SORT also follows the camera."""
    import supervision
    import trackers

    model, video = load_model(), VideoFile(path)
    stream = model.new_stream()
    peers = {
        "ByteTrack": trackers.ByteTrackTracker(frame_rate=video.frame_rate),
        "BoT-SORT": trackers.BoTSORTTracker(frame_rate=video.frame_rate),
    }
    results: dict[str, list] = {name: [] for name in peers}
    seconds: dict[str, list] = {name: [] for name in peers}
    for frame in video.frames():
        (found,) = model.detect([model.prepare(stream, frame.pixels, frame.elapsed)])
        for name, peer in peers.items():
            given = supervision.Detections(found.boxes.numpy(), confidence=found.scores.numpy())
            start = time.perf_counter()
            tracks = peer.update(given, frame.pixels if name == "BoT-SORT" else None)
            seconds[name].append(time.perf_counter() - start)
            tracks = tracks[tracks.tracker_id >= 0]
            results[name].append(
                (frame.number, tracks.tracker_id, tracks.xyxy, np.ones(len(tracks)))
            )
    truth = read_mot_file(labels, "truth")
    scores = {
        n: score_sequence(truth, MotTable.from_frames(r)).summary() for n, r in results.items()
    }
    return [
        {"tracker": name}
        | {key: scores[name][key] for key in ("HOTA", "MOTA", "IDF1", "IDs")}
        | {"median ms": 1000 * np.median(seconds[name])}
        for name in peers
    ]
