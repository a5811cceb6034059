"""The association network's three stages as graphs, under the names that the runtime calls."""

from typing import Any

import torch
from torch import Tensor, nn

from mmuav.models.graphs import Graph
from mmuav.models.identity.network import AssociationNetwork

EXAMPLE_LENGTHS = dict(tracks=7, detections=5, pairs=11, followers=3, leaders=13)


def association_graphs(network: AssociationNetwork) -> dict[str, Graph]:
    # The shape of each input and output: a word is an axis whose length varies.
    motion, summary = ("tracks", network.motion.columns), ("tracks", network.channels)
    history, width = ("tracks", *network.aid.history_shape), network.embedding.feature_channels
    predict = dict(motion=motion, hidden_for=("tracks", 1), elapsed=(1,))
    score = dict(
        predicted=motion,
        summary=summary,
        track_facts=("tracks", 3),
        detections=("detections", 5),
        features=("detections", width),
        frame=(4,),
        detection_index=("pairs",),
        track_index=("pairs",),
    )
    update = dict(
        predicted=motion,
        history=history,
        summary=summary,
        tokens=("tracks",),
        observations=("tracks", 10),
        features=("tracks", width),
        frame=(4,),
        followers=("followers",),
        leaders=("followers", "leaders"),
        follower_slots=("tracks",),
    )
    updated = dict(new_motion=motion, new_history=history, new_summary=summary)
    return dict(
        association_predict=_graph(network, "predict", predict, dict(predicted=motion)),
        association_score=_graph(network, "score", score, dict(log_scores=("pairs",))),
        association_update=_graph(network, "update", update, updated),
    )


def _graph(network: AssociationNetwork, stage: str, inputs: dict, outputs: dict) -> Graph:
    examples = {}
    for name, shape in inputs.items():
        lengths = [EXAMPLE_LENGTHS.get(axis, axis) for axis in shape]
        holds_rows = all(isinstance(axis, str) for axis in shape)
        examples[name] = torch.zeros(lengths).long() if holds_rows else torch.ones(lengths)
    axes = {
        name: {place: axis for place, axis in enumerate(shape) if isinstance(axis, str)}
        for name, shape in (inputs | outputs).items()
    }
    return Graph(_Stage(network, stage), examples, list(outputs), axes, origin=network)


class _Stage(nn.Module):
    def __init__(self, network: AssociationNetwork, name: str) -> None:
        super().__init__()
        self.network, self.name, self.training = network, name, network.training

    def forward(self, *inputs: Tensor) -> Any:
        return getattr(self.network, self.name)(*inputs)
