"""Join a trained detector and a trained tracker into one file of weights for a whole model."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import save_file

from mmuav.engine.checkpoints import read_weights
from mmuav.engine.launch import one_line_errors
from mmuav.io.writable import check_writable


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("detector", type=Path, help="the checkpoint of a detector alone")
    parser.add_argument("tracker", type=Path, help="the checkpoint of a model with the tracker")
    parser.add_argument("out", type=Path, help="a .safetensors or a .pth file")
    args = parser.parse_args(argv)
    with one_line_errors():
        check_writable([args.out], [args.detector, args.tracker])
        detector, model = read_weights(args.detector), read_weights(args.tracker)
        weights = {f"detector.{name}": value for name, value in detector.items()}
        weights |= {name: value for name, value in model.items() if name.startswith("tracker.")}
        save = save_file if args.out.suffix.lower() == ".safetensors" else torch.save
        save({name: value.contiguous() for name, value in weights.items()}, args.out)


if __name__ == "__main__":
    main()
