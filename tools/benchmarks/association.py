"""Compare trackers on the same boxes: HOTA for each sequence, and the median time a frame.

The peers come from `pip install trackers`, and run with their defaults.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from mmdet.registry import MODELS
from tabulate import tabulate

from mmuav.apis import Tracker
from mmuav.datasets.selection import slice_frames
from mmuav.deploy.export import write_graphs
from mmuav.deploy.loading import read_config
from mmuav.deploy.onnx_files import fingerprint
from mmuav.engine.checkpoints import read_weights
from mmuav.engine.launch import one_line_errors
from mmuav.evaluation.scores import pool, score_sequence
from mmuav.io.layouts import SequenceFiles, mot_sequences
from mmuav.io.mot_files import MotTable, read_mot_file
from mmuav.runtime.exported import read_graphs
from mmuav.shipped import weights_path

Update = Callable[[MotTable], tuple[np.ndarray, np.ndarray]]  # a frame's detections to ids, boxes

PEERS = dict(
    OCSORTTracker={}, BoTSORTTracker=dict(enable_cmc=False), ByteTrackTracker={}, CBIoUTracker={}
)
# Changes to the tracker's config. All but the last keep its weights.
ABLATIONS: dict[str, dict] = {
    "raw boxes, no coasting": {"report.filtered_boxes": False, "report.max_coast": 0},
    "raw boxes": {"report.filtered_boxes": False},
    "no coasting": {"report.max_coast": 0},
    "no common shift": {"camera": None},
    "no neighbours": {"motion.neighbours": False},
    "no weak detections": {"min_score": 0.3, "idl.init_threshold": 0.6},
    "one weight for all pairs": {"aid.reliability.type": "FixedReliability"},
    "the paper's decay": {"metm.decay.learned": False},
    "no AID": {"aid": None},
    "no METM": {"metm": None},
    "untrained": {"report.sure_score": 0.5},  # it has no belief in presence to report by
}


def ours(
    config: str, checkpoint: str | None, changes: dict, onnx: bool = False
) -> Callable[[SequenceFiles], Update]:
    """Starts our tracker on a sequence. With no checkpoint it is untrained."""
    settings = read_config(config)
    settings.merge_from_dict({f"model.tracker.{key}": value for key, value in changes.items()})
    torch.manual_seed(0)
    model = MODELS.build(dict(type="ContextAwareMOT", tracker=settings.model.tracker)).eval()
    if checkpoint:
        weights = read_weights(weights_path(checkpoint))
        model.load_state_dict({name: weights[name] for name in model.state_dict()})
    model.tracker.trace()
    if onnx:
        graphs = model.tracker.graphs()
        with TemporaryDirectory() as folder:
            write_graphs(graphs, Path(folder))
            weights = {name: fingerprint(graph) for name, graph in graphs.items()}
            model.tracker.associator.networks = read_graphs(Path(folder), weights)

    def start(files: SequenceFiles) -> Update:
        tracker = Tracker(model, files.frame_rate(None))

        def update(found: MotTable) -> tuple[np.ndarray, np.ndarray]:
            tracks = tracker.update_boxes(found.boxes, found.scores, frame_size=files.info.size)
            return tracks.ids, tracks.boxes

        return update

    return start


def start_peer(name: str, files: SequenceFiles) -> Update:
    import supervision
    import trackers

    tracker = getattr(trackers, name)(frame_rate=files.frame_rate(None), **PEERS[name])

    def update(found: MotTable) -> tuple[np.ndarray, np.ndarray]:
        tracks = tracker.update(supervision.Detections(found.boxes, confidence=found.scores))
        confirmed = tracks.tracker_id >= 0
        return tracks.tracker_id[confirmed], tracks.xyxy[confirmed]

    return update


def measure(
    start: Callable[[SequenceFiles], Update], sequences: Sequence[SequenceFiles], skip: float
) -> dict[str, float]:
    """One row of the table."""
    scores, seconds = {}, []
    for files in sequences:
        assert files.truth and files.detections
        truth = read_mot_file(files.truth, "truth")
        detections = read_mot_file(files.detections, "detections")
        frames = slice_frames(range(1, (files.info.length or truth.last_frame) + 1), (skip, None))
        update, rows = start(files), []
        for number in frames:
            found = detections.in_frame(number)
            began = time.perf_counter()
            ids, boxes = update(found)
            seconds.append(time.perf_counter() - began)
            rows.append((number, ids, boxes, np.ones(len(ids))))
        result = MotTable.from_frames(rows)
        scores[files.name] = score_sequence(truth.within(frames), result, files.name)
    row = {name: sequence.summary()["HOTA"] for name, sequence in scores.items()}
    pooled = pool(scores.values()).summary()
    row["mean"] = float(np.mean(list(row.values())))
    row |= {f"pooled {key}": pooled[key] for key in ("HOTA", "MOTA", "IDF1", "IDs")}
    return row | {"ms": 1000 * float(np.median(seconds))}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="MOTChallenge sequences with det/ and gt/")
    parser.add_argument("--config", default="compact")
    parser.add_argument("--checkpoint", default="compact")
    parser.add_argument("--skip", type=float, default=0.0, help="the share of frames to leave out")
    parser.add_argument("--peers", action="store_true")
    parser.add_argument("--ablations", nargs="*", choices=ABLATIONS, metavar="NAME")
    args = parser.parse_args(argv)
    torch.set_num_threads(1)
    with one_line_errors():
        sequences = [s for s in mot_sequences(args.folder) if s.truth and s.detections]
        starts = {"mmuav": ours(args.config, args.checkpoint, {})}
        # The flag alone asks for them all.
        for name in ABLATIONS if args.ablations == [] else args.ablations or []:
            checkpoint = None if name == "untrained" else args.checkpoint
            starts[f"mmuav, {name}"] = ours(args.config, checkpoint, ABLATIONS[name])
        if args.peers:
            starts["mmuav, ONNX Runtime"] = ours(args.config, args.checkpoint, {}, onnx=True)
            starts |= {name: partial(start_peer, name) for name in PEERS}
        rows = [
            dict(tracker=k) | measure(start, sequences, args.skip) for k, start in starts.items()
        ]
    print(tabulate(rows, headers="keys", floatfmt=".2f", tablefmt="github"))


if __name__ == "__main__":
    main()
