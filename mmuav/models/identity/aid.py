"""Adaptive Identity Disambiguation (Eq. 5-17): scores for active tracks."""

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn

from mmuav.models.identity.pairs import IMPOSSIBLE, Pairs, Scene


@MODELS.register_module()
class AdaptiveIdentityDisambiguation(nn.Module):
    """Fuses appearance and motion by their reliability.

    Args:
        channels: C.
        reliability: The gate that weighs the two pathways.
        window: T, how many of a track's latest detections the attention covers.
        appearance: Use the appearance pathway.
        motion: Use the motion pathway.
        log_odds: Fuse the pathways' logits into odds against the newborn column, where Eq. 10
            and 14 normalise over tracks. Set by the tracker, when its IDL has that column.
    """

    def __init__(
        self,
        channels: int,
        reliability: dict,
        window: int = 29,
        appearance: bool = True,
        motion: bool = True,
        log_odds: bool = False,
    ) -> None:
        super().__init__()
        if not (appearance or motion):
            raise ValueError("AID needs a pathway: set `appearance` or `motion`, or use `aid=None`")
        self.channels, self.log_odds = channels, log_odds
        self.appearance, self.motion = appearance, motion
        self.history_shape = (window, 2 * channels + 1)
        self.query_key_value = nn.Linear(channels, 3 * channels)
        self.positions = nn.Parameter(torch.randn(window, channels) * 0.02)  # rho, oldest first
        self.detection_query = nn.Linear(channels, channels)
        self.reliability = MODELS.build(dict(reliability, channels=channels))

    def remember(self, history: Tensor, encoded: Tensor) -> tuple[Tensor, Tensor]:
        """Attend from each track's newest embedding to its window (Eq. 5-8).

        Only the last query is needed, since h-bar is the last output.

        Args:
            history: Keys, values and a flag that is 1 where they are filled, (M, T, 2C + 1).
            encoded: The newest e of Eq. 3, (M, C).

        Returns:
            The history with `encoded` added, and h-bar, (M, C).
        """
        width = self.channels
        query, key_value = self.query_key_value(encoded).split([width, 2 * width], 1)  # Eq. 5
        newest = nn.functional.pad(key_value, (0, 1), value=1.0)
        history = torch.cat([history[:, 1:], newest[:, None]], 1)
        keys, values, filled = history.split([width, width, 1], 2)
        query = (query + self.positions[-1])[:, None] * width**-0.5  # Eq. 6
        logits = ((keys + self.positions) * query).sum(2, keepdim=True)
        attention = logits.masked_fill(filled == 0, IMPOSSIBLE).softmax(1)  # Eq. 7
        return history, (attention * values).sum(1)  # Eq. 8

    def forward(self, scene: Scene, pairs: Pairs) -> Tensor:
        """The logarithm of S_AID (Eq. 17), or with `log_odds` of the odds. One for each pair."""
        query = self.detection_query(pairs.encoded)  # Eq. 9
        appearance = (query * pairs.summary).sum(-1) * self.channels**-0.5
        motion = pairs.log_fit
        if not (self.appearance and self.motion):
            return self._normalise(appearance if self.appearance else motion, pairs)
        gate = self.reliability(scene, pairs, appearance)
        if self.log_odds:  # doubled, so that equal weights add the two like independent evidence
            appearance_weight = torch.sub(*gate.unbind(-1)).sigmoid()  # Eq. 16, for two logits
            return 2 * torch.addcmul(motion, appearance_weight, appearance - motion)
        pathways = [self._normalise(appearance, pairs), self._normalise(motion, pairs)]
        return (gate.log_softmax(-1) + torch.stack(pathways, -1)).logsumexp(-1)  # Eq. 16-17

    def _normalise(self, logits: Tensor, pairs: Pairs) -> Tensor:
        """Eq. 10 and 14, from logits, since their exponentials underflow."""
        if self.log_odds:
            return logits
        return logits.masked_fill(~pairs.active, torch.finfo(logits.dtype).min / 2).log_softmax(-1)


class OverlapAffinity(nn.Module):
    """What scores active tracks when AID is left out: IoU with the predicted box."""

    history_shape = (1, 1)

    def __init__(self, log_odds: bool) -> None:
        super().__init__()
        self.log_odds = log_odds

    def remember(self, history: Tensor, encoded: Tensor) -> tuple[Tensor, Tensor]:
        """With no attention, METM remembers a track by its latest embedding."""
        return history, encoded

    def forward(self, scene: Scene, pairs: Pairs) -> Tensor:
        if self.log_odds:  # even odds at IoU 0.1, and as sure as a good fit at 1
            return 15 * (pairs.iou - 0.1)
        return pairs.iou.clamp(min=1e-12).log()
