"""Sizes RelationTrack's classifier from its training data."""

from typing import Any

from mmdet.registry import LOOPS
from mmengine.model import is_model_wrapper
from mmengine.runner import EpochBasedTrainLoop, Runner


@LOOPS.register_module()
class IdentityCountingTrainLoop(EpochBasedTrainLoop):
    """Trains by epochs on `DistinctIdentities`, with one class for each of its identities.

    This is a loop and not a hook because only a loop is built after the data and before the
    optimiser.
    """

    def __init__(self, runner: Runner, **kwargs: Any) -> None:
        super().__init__(runner, **kwargs)
        model = runner.model.module if is_model_wrapper(runner.model) else runner.model
        model.reid_head.set_identity_count(self.dataloader.dataset.identity_count)
        # A distributed wrapper synchronises only the parameters that it was built with.
        runner.model = runner.wrap_model(runner.cfg.get("model_wrapper_cfg"), model)
