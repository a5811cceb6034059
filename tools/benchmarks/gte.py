"""Measure how GTE's cost grows with the number of pixels, on one processor thread."""

import argparse
import time
import timeit
from collections.abc import Callable
from functools import partial

import torch
from tabulate import tabulate
from torch.utils.flop_counter import FlopCounterMode

from mmuav.models.necks.guided_encoder import GuidedTransformerEncoder

CHANNELS, CENTRES = 64, 100
MAP_SHAPES = [(38, 68), (76, 136), (152, 272), (304, 544)]  # the third is the paper's


def cost(run: Callable[[], object]) -> list[float]:
    """Millions of multiply-adds, and the least of three runs' milliseconds of processor time."""
    with FlopCounterMode(display=False) as counter:
        run()
    seconds = min(timeit.repeat(run, timer=time.process_time, repeat=3, number=1))
    return [counter.get_total_flops() / 2e6, 1000 * seconds]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    torch.set_num_threads(1)
    gte = GuidedTransformerEncoder(CHANNELS).requires_grad_(False)
    centres = torch.rand(1, CENTRES, 2)
    rows = []
    for height, width in MAP_SHAPES:
        maps = torch.randn(1, CHANNELS, height, width)
        dense, sparse = cost(partial(gte, maps)), cost(partial(gte.at, maps, centres))
        rows.append([height * width, *dense, *sparse])
    headers = ["Cells", "Dense, M multiply-adds", "ms", f"{CENTRES} centres, M multiply-adds", "ms"]
    print(tabulate(rows, headers, "github", floatfmt=".1f"))


if __name__ == "__main__":
    main()
