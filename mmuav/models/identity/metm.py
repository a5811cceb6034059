"""The Motion-Evolution Temporal Memory (Eq. 18-28): scores for dormant tracks."""

import torch.nn.functional as F
from mmdet.registry import MODELS
from torch import Tensor, nn

from mmuav.models.identity.pairs import Pairs


@MODELS.register_module()
class MotionEvolutionMemory(nn.Module):
    """Eq. 28, whose first three factors are components. Eq. 18-22 are in the motion model.

    Args:
        decay: Memory confidence (Eq. 24, Table 11).
        search_range: Feasibility (Eq. 25-27, Table 12). None searches the whole frame.
        gate: Motion consistency (Eq. 23, Table 10). None filters nothing.
        max_dormancy: T_max, the seconds after which a hidden track is forgotten.
    """

    def __init__(
        self, decay: dict, search_range: dict | None, gate: dict | None, max_dormancy: float = 4.8
    ) -> None:
        super().__init__()
        self.max_dormancy = max_dormancy
        parts = dict(decay=decay, search_range=search_range, gate=gate)
        self.factors = nn.ModuleDict({k: MODELS.build(v) for k, v in parts.items() if v})

    def forward(self, pairs: Pairs) -> Tensor:
        """The logarithm of Eq. 28, one for each pair."""
        log_score = self.log_similarity(pairs)
        for factor in self.factors.values():
            log_score = log_score + factor(pairs)
        return log_score

    def log_similarity(self, pairs: Pairs) -> Tensor:
        """The appearance factor of Eq. 28."""
        cosine = (F.normalize(pairs.summary, dim=-1) * F.normalize(pairs.encoded, dim=-1)).sum(-1)
        return ((1 + cosine) / 2).clamp(min=1e-6).log()
