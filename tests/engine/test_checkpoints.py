import os
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
import torch
from mmengine.logging import HistoryBuffer
from torch import nn

from mmuav import InputError
from mmuav.engine.checkpoints import PlainCheckpointHook, load_weights


def test_a_runners_checkpoint_keeps_its_data_and_loses_its_objects(tmp_path):
    checkpoint = dict(
        state_dict=nn.Linear(2, 1).state_dict(),
        meta=dict(epoch=3, dataset_meta=dict(classes=("drone",), counts=np.arange(2))),
        param_schedulers=[dict(milestones=Counter([40, 50]), anneal_func=max)],
        message_hub=dict(
            log_scalars={"train/loss": HistoryBuffer()},
            runtime_info=dict(best_score=np.float64(0.5)),
            resumed_keys={"train/loss": True, "best_score": True},
        ),
    )
    PlainCheckpointHook().before_save_checkpoint(None, checkpoint)
    torch.save(checkpoint, tmp_path / "plain.pth")

    loaded = torch.load(tmp_path / "plain.pth", weights_only=True)
    assert loaded["meta"] == dict(epoch=3, dataset_meta=dict(classes=("drone",), counts=[0, 1]))
    assert loaded["param_schedulers"] == [dict(milestones={40: 1, 50: 1})]
    assert loaded["message_hub"] == dict(
        log_scalars={}, runtime_info=dict(best_score=0.5), resumed_keys=dict(best_score=True)
    )


@pytest.mark.parametrize("wrap", [lambda weights: weights, lambda weights: {"state_dict": weights}])
def test_weights_load_bare_or_from_a_training_checkpoint(tmp_path, wrap):
    saved, model = nn.Linear(2, 1), nn.Linear(2, 1)
    torch.save(wrap(saved.state_dict()), tmp_path / "w.pth")
    load_weights(model, tmp_path / "w.pth")
    assert torch.equal(model.weight, saved.weight)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (nn.Linear(3, 1).state_dict(), "size mismatch for weight"),
        (nn.Linear(2, 1, bias=False).state_dict(), "it lacks bias"),
        (nn.Linear(2, 1).state_dict() | {"gain": torch.ones(1)}, "has no place for gain"),
        ({"state_dict": {}, "meta": Fraction(1, 2)}, "holds objects"),
        ([1, 2], "holds no model weights"),
        ({"epoch": 1}, "holds no model weights"),
        (b"", "damaged"),
        (b"frame,id,x,y\n", "damaged"),
        (b"PK\x03\x04 cut short", "damaged"),
        (None, "no such checkpoint"),
    ],
)
def test_a_wrong_checkpoint_gives_one_line_with_file_and_cause(tmp_path, content, cause):
    path = tmp_path / "w.pth"
    if isinstance(content, bytes):
        path.write_bytes(content)
    elif content is not None:
        torch.save(content, path)
    with pytest.raises(InputError, match=cause) as raised:
        load_weights(nn.Linear(2, 1), path)
    assert str(raised.value).startswith(str(path)) and "\n" not in str(raised.value)


def test_loading_runs_no_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"weight": MakesAFolder()}, tmp_path / "w.pth")
    with pytest.raises(InputError):
        load_weights(nn.Linear(2, 1), tmp_path / "w.pth")
    assert not (tmp_path / "ran").exists()
