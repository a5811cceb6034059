"""`mmuav mine`."""

import argparse
from pathlib import Path

from mmuav.cli.messages import say


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser(
        "mine",
        help="show what a field detector wrongly finds in a config's footage",
        description="Run one round of hard negative mining on a field detector's training config, "
        "and draw the false boxes. Training mines in the same way, so a real drone among them "
        "would be taught as background.",
    )
    parser.add_argument("config", metavar="CONFIG", help="a config, which is run as Python")
    parser.add_argument("--checkpoint", help="the weights; by default those that it starts from")
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("work_dirs/mined"),
        metavar="FOLDER",
        help="gets a picture for each source (default: %(default)s)",
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from mmuav.apis.mining import mine

    for name, frames, hard in mine(args.config, args.checkpoint, args.out):
        print(f"{name}: {hard} confident false boxes in {frames} sampled frames")
    say(f"Wrote {args.out}")
