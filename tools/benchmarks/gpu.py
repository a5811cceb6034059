"""Time a training step of each full-size config, in float32 and with AMP, and its tracking.

The video is a synthetic swarm and the weights are random, so nothing is read or downloaded. Such
a detector finds nothing; association is timed apart, on the true boxes, and the two are added.
"""

import argparse
import shutil
import time
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import torch
from mmdet.registry import DATASETS, MODELS
from mmengine.config import Config
from mmengine.dataset import pseudo_collate
from mmengine.optim import build_optim_wrapper
from mmengine.registry import init_default_scope
from tabulate import tabulate

from mmuav import InputError, config_file
from mmuav.engine.launch import one_line_errors, use_amp
from mmuav.simulation.synthetic import synthetic_swarm

FULL_SIZE = [
    "context-aware_deformable-detr-r50_4xb1-60e_multiuav",
    "context-aware_dino-r50_4xb1-60e_multiuav",
    "context-aware_faster-rcnn-r50_4xb1-60e_multiuav",
    "context-aware_rtmdet-tiny_4xb1-60e_multiuav",
    "context-aware_yolox-s_4xb1-60e_multiuav",
    "context-aware_rtmdet-tiny-relation_4xb1-60e_multiuav",
    "relationtrack_dla34_2xb6-30e_mot17-half",
]
WARM_UP = 2  # calls that are not timed


def build_model(config: Config, device: str) -> Any:
    settings = deepcopy(config.model)
    if "detector_checkpoint" in settings:
        settings.detector_checkpoint = None
    if settings.get("backbone", {}).get("type") == "TimmBackbone":
        settings.backbone.pretrained = False
    model = MODELS.build(settings)
    model.init_weights()
    return model.to(device)


def median_seconds(call: Callable, batches: Iterable, device: str) -> float:
    seconds = []
    for batch in batches:
        began = time.perf_counter()
        call(batch)
        if device != "cpu":
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - began)
    return median(seconds[WARM_UP:])


def training_step(config: Config, video: dict, device: str, steps: int, amp: bool) -> dict:
    """Seconds and peak memory of one process's batch, without the loading of its data."""
    config, model = deepcopy(config), build_model(config, device)
    own = config.train_dataloader.dataset
    if own.type == "DistinctIdentities":
        dataset = DATASETS.build(dict(own, datasets=[video]))
        model.reid_head.set_identity_count(dataset.identity_count)
    else:
        dataset = DATASETS.build(dict(video, clip_length=own.clip_length, pipeline=own.pipeline))
    if amp:
        use_amp(config)
    optimiser = build_optim_wrapper(model, config.optim_wrapper)
    if device != "cpu":
        torch.cuda.reset_peak_memory_stats()

    def step(batch: dict) -> None:
        if not model.train_step(batch, optimiser)["loss"].isfinite():
            raise FloatingPointError("the loss is not finite")

    size = config.train_dataloader.batch_size
    batches = (
        pseudo_collate([dataset[index % len(dataset)] for index in range(size)])
        for _ in range(WARM_UP + steps)
    )
    name = "AMP" if amp else "float32"
    figures = {f"{name} step, s": median_seconds(step, batches, device)}
    if device != "cpu":
        figures[f"{name} memory, GB"] = torch.cuda.max_memory_allocated() / 1e9
    return figures


@torch.no_grad()
def tracking(config: Config, video: dict, device: str) -> dict:
    model, seconds = build_model(config, device).eval(), []
    for given in (False, True):
        options = dict(video, detections=given, test_mode=True, pipeline=[dict(type="PackClip")])
        dataset = DATASETS.build(options)
        frames = (pseudo_collate([dataset[index]]) for index in range(len(dataset)))
        seconds.append(median_seconds(model.test_step, frames, device))
    return {
        "Detection, ms": 1000 * seconds[0],
        "Association, ms": 1000 * seconds[1],
        "Frames a second": 1 / sum(seconds),
    }


def main(argv: Sequence[str] | None = None) -> list[dict]:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("configs", nargs="*", default=FULL_SIZE, help="files, or names of shipped configs")
    add("--device", choices=["cuda", "cpu"], default="cuda", help="a CPU leaves AMP out")
    add("--steps", type=int, default=5, help="timed training steps")
    add("--frames", type=int, default=60)
    add("--drones", type=int, default=30)
    add("--size", type=int, nargs=2, default=(640, 512), metavar=("WIDTH", "HEIGHT"))
    args = parser.parse_args(argv)
    if args.steps < 1 or args.frames <= WARM_UP:
        parser.error(f"it takes at least 1 step and {WARM_UP + 1} frames")
    init_default_scope("mmdet")
    rows = []
    with one_line_errors(), TemporaryDirectory() as folder:
        if args.device == "cuda" and not torch.cuda.is_available():
            raise InputError("torch finds no CUDA device; --device cpu runs without one")
        sequence = Path(folder, "swarm")
        synthetic_swarm(0, args.frames, args.drones, tuple(args.size)).write(sequence)
        (sequence / "det").mkdir()
        shutil.copy(sequence / "gt" / "gt.txt", sequence / "det" / "det.txt")
        video = dict(type="MOTSequenceDataset", data_root=folder, keep_decoded=True)
        for name in args.configs:
            config = Config.fromfile(name if Path(name).is_file() else config_file(name))
            row: dict = dict(Config=Path(name).stem)
            for amp in (False, True) if args.device == "cuda" else (False,):
                try:
                    row |= training_step(config, video, args.device, args.steps, amp)
                except (RuntimeError, ValueError, FloatingPointError) as error:
                    # One config that fails must not cost the figures of the others.
                    row[f"{'AMP' if amp else 'float32'} failed"] = str(error).splitlines()[0]
            rows.append(row | tracking(config, video, args.device))
    print(torch.cuda.get_device_name() if args.device == "cuda" else "CPU", torch.__version__)
    print(tabulate(rows, headers="keys", floatfmt=".2f", tablefmt="github"))
    return rows


if __name__ == "__main__":
    main()
