"""RelationTrack's ReID branch (Eq. 15)."""

import math
from typing import Any

import torch.nn.functional as F
from mmdet.registry import MODELS
from torch import Tensor, nn


@MODELS.register_module()
class IdentityClassifierHead(nn.Module):
    """Turns identity features into unit embeddings, learned by naming the training identities.

    The classifier exists only in training, once `set_identity_count` has sized it.

    Args:
        in_channels: Width of the identity features.
        hidden_channels: Width of the hidden layer.
        embedding_channels: Width of an embedding.
    """

    def __init__(self, in_channels: int, hidden_channels: int, embedding_channels: int) -> None:
        super().__init__()
        self.hidden = nn.Sequential(nn.Linear(in_channels, hidden_channels), nn.ReLU())
        self.project = nn.Linear(hidden_channels, embedding_channels)
        self.classifier: nn.Linear | None = None

    def set_identity_count(self, count: int) -> None:
        """Make a new classifier. It has at least one class, so that its loss is defined."""
        self.classifier = nn.Linear(
            self.project.out_features, max(count, 1), device=self.project.weight.device
        )

    def forward(self, features: Tensor) -> Tensor:
        """(N, in_channels) to (N, embedding_channels)."""
        return F.normalize(self.project(self.hidden(features)), dim=-1)

    def loss(self, features: Tensor, identities: Tensor) -> Tensor:
        """Mean cross-entropy over the rows whose (N,) identity is not -1; 0 if none (Eq. 15)."""
        if self.classifier is None:
            raise RuntimeError('training needs train_cfg = dict(type="IdentityCountingTrainLoop")')
        # Unit vectors are too short to separate many classes; this is FairMOT's (AdaCos') scale.
        scale = math.sqrt(2) * math.log(max(self.classifier.out_features - 1, 2))
        known = identities >= 0
        logits = self.classifier(scale * self(features[known]))
        return F.cross_entropy(logits, identities[known], reduction="sum") / max(len(logits), 1)

    def _load_from_state_dict(self, state_dict: dict, prefix: str, *args: Any) -> None:
        """Pass over a saved classifier that is not needed, or that was for other identities."""
        own = {} if self.classifier is None else self.classifier.state_dict()
        for name in ("weight", "bias"):
            key = f"{prefix}classifier.{name}"
            saved = state_dict.pop(key, None)
            if name in own:
                fits = saved is not None and saved.shape == own[name].shape
                state_dict[key] = saved if fits else own[name]
        super()._load_from_state_dict(state_dict, prefix, *args)
