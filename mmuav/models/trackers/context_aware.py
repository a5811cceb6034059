"""The context-aware tracker: one frame's bookkeeping around the learned components."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from mmdet.registry import MODELS, TASK_UTILS
from scipy.spatial.distance import cdist
from scipy.special import expit
from torch import Tensor

from mmuav.errors import InputError
from mmuav.limits import MAX_LIVE_TRACKS
from mmuav.models.identity.network import AssociationNetwork, Stages
from mmuav.models.identity.pairs import IMPOSSIBLE
from mmuav.models.motion.base import BOX, CENTRE, PRESENCE, SIZE, SPREAD
from mmuav.models.motion.common_shift import CameraState
from mmuav.models.trackers.base import OnlineTracker
from mmuav.models.trackers.reporting import Reporter, describe_dormant
from mmuav.models.trackers.teaching import Teacher
from mmuav.structures.detections import Detections, LabelledFrame
from mmuav.structures.frames import FrameInfo
from mmuav.structures.track_store import NEW_ROW, UNREPORTED, TrackStore
from mmuav.structures.tracks import DormantTracks, Tracks

UNBOUNDED_FRAME = (1e6, 1e6)
GATE_SPREADS, GATE_SIZES = 6, 2  # a pair is scored within this many expected errors plus box sizes
ROUNDING = 1e-6  # seconds; sums of frame times are not exact
NO_DETECTION = np.array([[0, 0, 1, 1, 0]], np.float32)
ALONE = np.array([[1.0, 0.0]])  # a new track's crowding and company


@dataclass
class TrackerState:
    """One video's tracks and counters."""

    store: TrackStore
    token_order: np.ndarray
    camera: CameraState = field(default_factory=CameraState)
    births: int = 0
    next_id: int = 1


@dataclass
class Proposal:
    """A frame whose pairs are scored and not yet decided: N detections, M tracks, P pairs.

    Attributes:
        order: The given detections' rows that are kept, in the order used here, (N,).
        detections: Centre, size and score, (N, 5).
        features: (N, F).
        frame: `FrameFacts`, (4,).
        elapsed: Seconds since the last frame.
        predicted: The tracks' motion states, with the camera's shift, (M, D).
        active: (M,) bool.
        counts: `Observation`'s crowding and company, (M, 2).
        pairs: Detection and track rows, (P,) each.
        log_scores: (P,).
    """

    order: np.ndarray
    detections: np.ndarray
    features: Tensor
    frame: Tensor
    elapsed: float
    predicted: Tensor
    active: np.ndarray
    counts: np.ndarray
    pairs: tuple[np.ndarray, ...]
    log_scores: Tensor

    def matrix(self) -> np.ndarray:
        """The logarithm of Eq. 29, (N, M)."""
        matrix = np.full((len(self.order), len(self.active)), IMPOSSIBLE)
        matrix[self.pairs] = self.log_scores.numpy(force=True)
        return matrix


@dataclass
class Outcome:
    """How a frame changed the store, for each of its M rows now.

    Attributes:
        rows: The row before, or `NEW_ROW`, (M,).
        sources: The matched detection, or -1, (M,).
        detections: Its centre, size and score, (M, 5).
        predicted: The motion state before correction, (M, D).
    """

    rows: np.ndarray
    sources: np.ndarray
    detections: np.ndarray
    predicted: Tensor


@MODELS.register_module()
class ContextAwareTracker(OnlineTracker[TrackerState]):
    """Identity encoder, AID, METM and IDL, as an online tracker.

    Args:
        channels: C, the width of the identity modules.
        embedding: Makes a detection's vector.
        encoder: The identity encoder.
        motion: The motion model that AID and METM share.
        aid: Scores active tracks. None uses IoU.
        metm: Scores dormant tracks. None forgets a track at its first miss.
        idl: Decides.
        camera: Compensates camera motion. None does not.
        min_score: theta_det. Weaker detections are discarded.
        probation: Seconds for which a track that was never reported may go unseen.
        report: `Reporter`'s arguments: which tracks are output, with which box.
        train_cfg: `Teacher`'s arguments.
    """

    def __init__(
        self,
        channels: int,
        embedding: dict,
        encoder: dict,
        motion: dict,
        aid: dict | None,
        metm: dict | None,
        idl: dict,
        camera: dict | None = None,
        min_score: float = 0.3,
        probation: float = 0.25,
        report: dict | None = None,
        train_cfg: dict | None = None,
    ) -> None:
        super().__init__()
        self.network = AssociationNetwork(channels, embedding, encoder, motion, aid, metm, idl)
        self.exported: Stages | None = None
        self.camera = TASK_UTILS.build(camera) if camera else None
        self.min_score, self.probation = min_score, probation
        self.reporter = Reporter(**(report or {}))
        self.teacher = Teacher(**(train_cfg or {}))

    @property
    def reads_features(self) -> bool:
        return self.network.embedding.feature_channels > 0

    def new_state(self) -> TrackerState:
        network, zeros = self.network, self.network.encoder.dictionary.new_zeros
        store = TrackStore(
            motion=zeros(0, network.motion.columns),
            history=zeros(0, *network.aid.history_shape),
            summary=zeros(0, network.channels),
            ids=np.zeros(0, np.int64),
            tokens=np.zeros(0, np.int64),
            hidden_for=np.zeros(0),
            shown=np.zeros(0, bool),
        )
        return TrackerState(store, token_order=np.arange(network.encoder.num_tokens))

    @torch.inference_mode()
    def step(self, state: TrackerState, detections: Detections, info: FrameInfo) -> Tracks:
        proposal = self.propose(state, detections, info)
        matched, tracks = self.network.idl.match(proposal.matrix(), proposal.active)
        newcomers = self.network.idl.newcomers(proposal.detections[:, 4], matched)
        return self.report(state, self.commit(state, proposal, matched, tracks, newcomers))

    @torch.inference_mode()
    def start(self, state: TrackerState, given: Detections, ids: Tensor, info: FrameInfo) -> Tracks:
        proposal = self.propose(state, given, info)
        nothing = np.zeros(0, np.int64)
        outcome = self.commit(state, proposal, nothing, nothing, np.arange(len(proposal.order)))
        state.store.ids = ids.numpy(force=True)[proposal.order]
        state.next_id = int(state.store.ids.max(initial=0)) + 1
        return self.report(state, outcome)

    def dormant(self, state: TrackerState) -> DormantTracks:
        return describe_dormant(state.store)

    def loss(self, clip: Sequence[LabelledFrame]) -> dict[str, Tensor]:
        # Half precision cannot hold a position to a fraction of a pixel.
        with torch.autocast(self.network.encoder.dictionary.device.type, enabled=False):
            return self.teacher.losses(self, clip)

    def propose(
        self,
        state: TrackerState,
        detections: Detections,
        info: FrameInfo,
        kept: np.ndarray | None = None,
    ) -> Proposal:
        """Predict the tracks and score them against detections: the strong ones, or (N,) `kept`."""
        store, stages = state.store, self.exported or self.network
        device = store.motion.device
        order, observed, features = self._sort(detections, kept, device)
        predicted = store.motion
        if len(store):
            hidden_for = _tensor(store.hidden_for[:, None], device)
            predicted = stages.predict(predicted, hidden_for, _tensor([info.elapsed], device))
        active = store.hidden_for == 0
        predicted, jolt = self._follow_camera(state, predicted, active, observed, info)
        frame = _tensor([*(info.size or UNBOUNDED_FRAME), info.elapsed, jolt], device)

        gap = store.hidden_for + info.elapsed
        pairs, counts = self._gate(predicted.numpy(force=True), observed, gap)
        log_scores = predicted.new_zeros(0)
        if len(pairs[0]):
            facts = _tensor(np.array([active, gap, counts[:, 0]]).T, device)
            # Eq. 10 and 14 normalise over tracks, which takes the whole matrix.
            sparse = self.network.idl.newborn_column
            index = pairs if sparse else np.ogrid[: len(observed), : len(store)]
            detected = _tensor(observed, device)
            index_tensors = [torch.from_numpy(rows).to(device) for rows in index]
            log_scores = stages.score(
                predicted, store.summary, facts, detected, features, frame, *index_tensors
            )
            log_scores = log_scores if sparse else log_scores[pairs]
        return Proposal(
            order, observed, features, frame, info.elapsed, predicted, active, counts, pairs,
            log_scores,
        )  # fmt: skip

    def commit(
        self,
        state: TrackerState,
        proposal: Proposal,
        matched: np.ndarray,
        tracks: np.ndarray,
        newcomers: np.ndarray,
    ) -> Outcome:
        """Update `tracks` with the `matched` detections, start `newcomers`, and age the rest."""
        store = state.store
        sources = np.full(len(store), -1)
        sources[tracks] = matched
        gap = store.hidden_for + proposal.elapsed
        lifetime = np.where(store.ids == UNREPORTED, self.probation, np.inf)
        alive = ((sources >= 0) | (gap <= np.minimum(lifetime, self._max_dormancy))).nonzero()[0]
        rows = np.concatenate([alive, np.full(len(newcomers), NEW_ROW)])
        if len(rows) > MAX_LIVE_TRACKS:
            raise InputError(f"{len(rows)} live tracks; the limit is {MAX_LIVE_TRACKS}")
        sources = np.concatenate([sources[alive], newcomers])
        gap = np.concatenate([gap, [proposal.elapsed]])[rows]
        counts = np.concatenate([proposal.counts, ALONE])[rows]

        store.motion = proposal.predicted
        if len(newcomers) or len(alive) < len(store):
            store = state.store = store.select(rows)
            births = state.births + np.arange(len(newcomers))
            store.tokens[len(alive) :] = state.token_order[births % len(state.token_order)]
            state.births += len(newcomers)
        detections = np.concatenate([proposal.detections, NO_DETECTION])[sources]
        outcome = Outcome(rows, sources, detections, store.motion)
        store.hidden_for = gap * (sources < 0)
        if len(store):
            facts = np.array([sources >= 0, rows == NEW_ROW, gap]).T
            self._update(store, proposal, sources, np.concatenate([detections, facts, counts], 1))
        return outcome

    def report(self, state: TrackerState, outcome: Outcome) -> Tracks:
        """Choose the tracks to output, giving an id to each that is new to the output."""
        store = state.store
        store.shown = self.reporter.choose(store, outcome.detections[:, 4])
        debuts = (store.shown & (store.ids == UNREPORTED)).nonzero()[0]
        store.ids[debuts] = state.next_id + np.arange(len(debuts))
        state.next_id += len(debuts)
        return self.reporter.describe(store, outcome.detections, state.camera.velocity)

    @property
    def _max_dormancy(self) -> float:
        return self.network.metm.max_dormancy + ROUNDING if self.network.metm else 0.0

    def _sort(
        self, detections: Detections, kept: np.ndarray | None, device: torch.device
    ) -> tuple[np.ndarray, np.ndarray, Tensor]:
        """Drop weak detections, and order the rest so that the order given does not matter."""
        corners = detections.boxes.float().numpy(force=True)
        scores = detections.scores.float().numpy(force=True)
        low, high = corners[:, :2], corners[:, 2:]
        observed = np.concatenate([(low + high) / 2, high - low, scores[:, None]], 1)
        order = np.lexsort(observed.T)[::-1]
        order = order[(scores >= self.min_score if kept is None else kept)[order]]

        width = self.network.embedding.feature_channels
        if detections.features is None or not width:
            return order, observed[order], torch.zeros(len(order), width, device=device)
        if detections.features.shape[1] != width:
            raise InputError(
                f"the detector gives {detections.features.shape[1]} feature channels, but "
                f"tracker.embedding.feature_channels is {width}"
            )
        features = detections.features[torch.from_numpy(order)]
        return order, observed[order], features.to(device, torch.float32)

    def _follow_camera(
        self,
        state: TrackerState,
        predicted: Tensor,
        active: np.ndarray,
        observed: np.ndarray,
        info: FrameInfo,
    ) -> tuple[Tensor, float]:
        """The predictions moved by the camera's shift, and that shift's length."""
        if self.camera is None:
            return predicted, 0.0
        forecast = predicted.numpy(force=True)
        anchors = forecast[active & (forecast[:, PRESENCE] >= 0)]
        shift = self.camera(
            state.camera,
            anchors[:, CENTRE],
            anchors[:, SPREAD],
            observed[:, CENTRE],
            info.camera_shift,
            info.elapsed,
        )
        step = np.zeros(predicted.shape[1], np.float32)
        step[CENTRE] = shift
        return predicted + _tensor(step, predicted.device), float(np.hypot(*shift))

    def _gate(
        self, forecast: np.ndarray, observed: np.ndarray, gap: np.ndarray
    ) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
        """The pairs worth scoring, and each track's crowding and company, (M, 2)."""
        distances = cdist(observed[:, CENTRE], forecast[:, CENTRE])
        sizes = forecast[:, BOX][:, SIZE].max(1)
        reach = GATE_SPREADS * forecast[:, SPREAD] + GATE_SIZES * sizes
        if not self.network.idl.newborn_column:  # as printed, every pair competes
            reach = np.full(len(forecast), np.inf)
        if self.network.metm:  # a stream that stalled for longer than T_max has no usable tracks
            reach[gap > self._max_dormancy] = 0
        found, tracks = pairs = (distances < reach).nonzero()
        nearness = np.exp(-(np.minimum(distances[pairs] / sizes[tracks], 5) ** 2))
        claims = nearness * expit(forecast[tracks, PRESENCE])
        rivals = nearness * (np.bincount(found, claims)[found] - claims)
        counts = [np.bincount(tracks, part, len(forecast)) for part in (nearness, rivals)]
        return pairs, np.array(counts).T

    def _update(
        self, store: TrackStore, proposal: Proposal, sources: np.ndarray, observations: np.ndarray
    ) -> None:
        device, features = store.motion.device, proposal.features
        if features.numel():  # rows without a detection take any features, and ignore them
            features = features[torch.from_numpy(np.maximum(sources, 0))]
        else:
            features = features.new_zeros(len(store), features.shape[1])
        store.motion, store.history, store.summary = (self.exported or self.network).update(
            store.motion,
            store.history,
            store.summary,
            torch.from_numpy(store.tokens).to(device),
            _tensor(observations, device),
            features,
            proposal.frame,
        )


def _tensor(values: np.ndarray | Sequence[float], device: torch.device) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(values, np.float32)).to(device)
