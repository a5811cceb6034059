"""The context-aware tracker's three stages, traced or exported as ONNX.

With tensors this small, the time goes to calling operators from Python and not to arithmetic.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from mmuav.deploy.onnx_files import check_graph, fingerprint, require, write_graph
from mmuav.models.identity.network import AssociationNetwork
from mmuav.models.trackers.base import OnlineTracker
from mmuav.models.trackers.context_aware import ContextAwareTracker

EXAMPLE_ROWS = dict(tracks=7, detections=5, pairs=11)

# Each stage's inputs and outputs, and what their first axis counts.
SIGNATURES: dict[str, tuple[dict[str, str | None], dict[str, str]]] = dict(
    predict=(dict(motion="tracks", hidden_for="tracks", elapsed=None), dict(predicted="tracks")),
    score=(
        dict(
            predicted="tracks",
            summary="tracks",
            track_facts="tracks",
            detections="detections",
            features="detections",
            frame=None,
            detection_index="pairs",
            track_index="pairs",
        ),
        dict(log_scores="pairs"),
    ),
    update=(
        dict(
            predicted="tracks",
            history="tracks",
            summary="tracks",
            tokens="tracks",
            observations="tracks",
            features="tracks",
            frame=None,
        ),
        dict(new_motion="tracks", new_history="tracks", new_summary="tracks"),
    ),
)


@dataclass(frozen=True)
class _Stages:
    predict: Callable
    score: Callable
    update: Callable


def is_exportable(tracker: OnlineTracker) -> bool:
    """Only lists of pairs export. The paper's recipe scores whole matrices."""
    return isinstance(tracker, ContextAwareTracker) and tracker.network.idl.newborn_column


def fast_torch(tracker: OnlineTracker) -> None:
    """Run the tracker's present weights as TorchScript. Other kinds are left as they are."""
    if is_exportable(tracker):
        tracker.exported = _Stages(*(_traced(tracker.network, name) for name in SIGNATURES))


def export_association(tracker: OnlineTracker, folder: Path) -> None:
    """Write `association_<stage>.onnx` for each stage of a tracker that `is_exportable`."""
    network = tracker.network
    for name, signature in SIGNATURES.items():
        inputs, outputs = (
            {key: {0: axis} if axis else {} for key, axis in side.items()} for side in signature
        )
        stage, example = _Stage(network, name), _example(network, name)
        write_graph(_path(folder, name), stage, example, inputs, outputs, fingerprint(network))


def use_exported(tracker: OnlineTracker, folder: Path) -> None:
    """Run the graphs that `export_association` wrote, in ONNX Runtime."""
    for name in SIGNATURES:
        check_graph(_path(folder, name), fingerprint(tracker.network))
    tracker.exported = _Stages(*(_Session(_path(folder, name), name) for name in SIGNATURES))


class _Stage(nn.Module):
    def __init__(self, network: AssociationNetwork, name: str) -> None:
        super().__init__()
        self.network, self.name = network, name
        self.train(network.training)

    def forward(self, *inputs: Tensor) -> Any:
        return getattr(self.network, self.name)(*inputs)


class _Session:
    def __init__(self, path: Path, stage: str) -> None:
        onnxruntime = require("onnxruntime")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for every number of tracks
        self.session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        names, outputs = SIGNATURES[stage]
        self.outputs = list(outputs)
        # The export drops inputs that a config does not use.
        self.places = {
            node.name: list(names).index(node.name) for node in self.session.get_inputs()
        }

    def __call__(self, *inputs: Tensor) -> Any:
        feed = {name: inputs[place].numpy() for name, place in self.places.items()}
        outputs = tuple(map(torch.from_numpy, self.session.run(self.outputs, feed)))
        return outputs if len(outputs) > 1 else outputs[0]


def _path(folder: Path, stage: str) -> Path:
    return folder / f"association_{stage}.onnx"


def _traced(network: AssociationNetwork, name: str) -> Callable:
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        traced = torch.jit.trace(_Stage(network, name), _example(network, name), check_trace=False)
        frozen = torch.jit.freeze(traced.eval())
    _constants_to_float32(frozen.graph)

    def run(*inputs: Tensor) -> Any:
        # The profiling executor would stop to specialise on sizes that change every frame.
        with torch.jit.optimized_execution(False):
            return frozen.forward(*inputs)

    return run


def _constants_to_float32(graph: Any) -> None:
    """Tracing stores Python's numbers in 64 bits, and every call would cast each of them."""
    for node in graph.findAllNodes("prim::Constant"):
        value = node.output().toIValue()
        if isinstance(value, Tensor) and value.ndim == 0:
            node.t_("value", value.float())


def _example(network: AssociationNetwork, name: str) -> tuple[Tensor, ...]:
    motion, indices = (network.motion.columns,), ("tokens", "detection_index", "track_index")
    shapes = dict(
        motion=motion,
        predicted=motion,
        hidden_for=(1,),
        elapsed=(1,),
        summary=(network.channels,),
        track_facts=(3,),
        detections=(5,),
        features=(network.embedding.feature_channels,),
        frame=(4,),
        history=network.aid.history_shape,
        observations=(10,),
    )
    examples = []
    for key, axis in SIGNATURES[name][0].items():
        shape = ((EXAMPLE_ROWS[axis],) if axis else ()) + shapes.get(key, ())
        examples.append(
            torch.zeros(shape, dtype=torch.long) if key in indices else torch.ones(shape)
        )
    return tuple(examples)
