import json
import os
import sys
from pathlib import Path

import torch

DIST_TEST = Path(__file__).parents[2] / "tools" / "dist_test.sh"
SAVE_EACH_RANK = """
import torch
from mmdet.registry import HOOKS
from mmengine.hooks import Hook

@HOOKS.register_module()
class SaveEachRank(Hook):
    def before_train(self, runner):
        torch.save(runner.model.module.state_dict(), f"start{runner.rank}.pth")

    def after_train(self, runner):
        torch.save(runner.model.module.state_dict(), f"end{runner.rank}.pth")
"""


def test_two_processes_train_as_one_model_and_test_like_one_process(
    config, run, tool, free_port, tmp_path
):
    """At each step one rank has a clip with no target, and neither has a dormant track."""
    (tmp_path / "save_each_rank.py").write_text(SAVE_EACH_RANK)
    (tmp_path / "two.py").write_text(
        '_base_ = "short.py"\n'
        'custom_imports = dict(imports=["mmuav", "save_each_rank"])\n'
        'custom_hooks = [dict(type="SaveEachRank")]\n'
        'val_evaluator = dict(result_dir="1on2")\n'
    )
    env = os.environ | dict(
        PATH=f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        PYTHONPATH=f"{tmp_path}:{os.environ.get('PYTHONPATH', '')}",
        CUDA_VISIBLE_DEVICES="",
    )
    two_ranks = ("--launcher", "pytorch", "--gpus", 2, "--port", free_port())
    run(sys.executable, "-m", "mim", "train", "mmuav", "two.py", *two_ranks, env=env)
    start, zero, one = (torch.load(f"{name}.pth") for name in ("start0", "end0", "end1"))
    torch.testing.assert_close(zero, one, rtol=0, atol=0)
    assert {k.split(".")[0] for k in zero if not zero[k].equal(start[k])} == {"detector", "tracker"}

    def options(folder):
        return "--cfg-options", f"test_evaluator.result_dir={folder}"

    run(DIST_TEST, config, "end0.pth", 2, *options("3on2"), env=env | dict(PORT=str(free_port())))
    tool("test.py", config, "end0.pth", *options("3on1"))
    tool("test.py", config, "end0.pth", *options("1on1"), "test_dataloader.dataset.sequences=[*1]")
    for videos in (1, 3):
        alone, shared = (
            {path.name: path.read_text() for path in Path(f"{videos}on{ranks}").iterdir()}
            for ranks in (1, 2)
        )
        assert shared == alone
        assert json.loads(shared["scores.json"])["MT"] == 4 * videos
