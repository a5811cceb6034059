"""The Context-Aware Identity Encoder (Eq. 1-4)."""

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn


@MODELS.register_module()
class ContextAwareIdentityEncoder(nn.Module):
    """Joins each embedding to an identity token.

    Args:
        channels: C.
        num_tokens: S. Nothing classifies a token, so any number of tracks can share S of them.
        start_as_identity: W_e and W_d at first pass f on unchanged, so that a track and its own
            detection are alike from the first step.
    """

    def __init__(
        self, channels: int, num_tokens: int = 60, start_as_identity: bool = False
    ) -> None:
        super().__init__()
        if num_tokens < 1:
            raise ValueError(f"num_tokens must be at least 1, not {num_tokens}")
        self.num_tokens = num_tokens
        self.dictionary = nn.Parameter(torch.randn(num_tokens + 1, channels) * 0.02)  # Eq. 1
        self.track_projection = nn.Linear(2 * channels, channels)
        self.detection_projection = nn.Linear(2 * channels, channels)
        if start_as_identity:
            for projection in (self.track_projection, self.detection_projection):
                nn.init.eye_(projection.weight[:, :channels])

    def encode_tracks(self, embeddings: Tensor, tokens: Tensor) -> Tensor:
        """e of Eq. 3, (M, C), from (M, C) embeddings and (M,) token numbers."""
        identities = self.dictionary.index_select(0, tokens)
        return self.track_projection(torch.cat([embeddings, identities], 1))

    def encode_detections(self, embeddings: Tensor) -> Tensor:
        """d of Eq. 4, (N, C), from (N, C) embeddings and the newborn token."""
        newborn = self.dictionary[self.num_tokens].expand_as(embeddings)
        return self.detection_projection(torch.cat([embeddings, newborn], 1))
