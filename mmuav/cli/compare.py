"""`mmuav compare`."""

import argparse
import csv
import json
from pathlib import Path

from mmuav.cli.messages import say
from mmuav.errors import InputError
from mmuav.io.writable import check_writable
from mmuav.shipped import DEFAULT_MODEL


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser(
        "compare",
        help="compare trackers on the same detections",
        description="Score our tracker and its peers on the same detections. With --trials, each "
        "is first tuned by the same search, on frames that are not scored.",
    )
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="MOTChallenge sequences with det/ and gt/")
    add(
        "--config", default=DEFAULT_MODEL, help="a shipped model or a config (default: %(default)s)"
    )
    add("--checkpoint", help="a file of weights, or a shipped model's name")
    add(
        "--peers",
        nargs="*",
        metavar="NAME",
        help="among ByteTrack, C-BIoU, BoT-SORT and OC-SORT (default: all, if installed)",
    )
    add("--skip", type=float, default=0.0, metavar="SHARE", help="leave out each sequence's start")
    add("--trials", type=int, default=0, metavar="N", help="tune every tracker with N trials")
    add("--tune-on", type=Path, metavar="DIR", help="sequences to tune on (default: the skipped)")
    add("--out", type=Path, metavar="FILE", help="write the table and the settings as CSV")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    _check(args)
    from tabulate import tabulate

    from mmuav.benchmark.same_boxes import measure, ours, peer, read_sequences, tune

    contenders = [ours(args.config, args.checkpoint), *map(peer, _peers(args.peers))]
    parts = [sequence.split(args.skip) for sequence in read_sequences(args.folder)]
    scored = [rest for _, rest in parts]
    tuning = read_sequences(args.tune_on) if args.tune_on else [first for first, _ in parts]
    tuning = [sequence for sequence in tuning if sequence.frames]
    if args.trials and not tuning:
        raise InputError("--trials needs frames that are not scored: give --tune-on or --skip")

    rows, chosen = [], []
    for contender in contenders:
        say(f"{'Tuning' if args.trials else 'Running'} {contender.name}")
        settings = tune(contender, tuning, args.trials) if args.trials else {}
        if settings:
            say("  " + ", ".join(f"{name}={value:.3g}" for name, value in settings.items()))
        rows.append(dict(tracker=contender.name) | measure(contender.prepare(settings), scored))
        chosen.append(dict(settings=json.dumps(settings)))
    print(tabulate(rows, headers="keys", floatfmt=".2f", tablefmt="github"))
    if args.out:
        args.out.parent.mkdir(parents=True, exist_ok=True)
        with args.out.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, [*rows[0], "settings"])
            writer.writeheader()
            writer.writerows(row | own for row, own in zip(rows, chosen, strict=True))


def _check(args: argparse.Namespace) -> None:
    from mmuav.apis.models import model_files

    if not 0 <= args.skip < 1:
        raise InputError(f"--skip is a share from 0 to under 1, not {args.skip}")
    if args.trials < 0:
        raise InputError(f"--trials must be 0 or more, not {args.trials}")
    if args.tune_on and not args.trials:
        raise InputError("--tune-on needs --trials")
    if args.tune_on and args.tune_on.resolve() == args.folder.resolve():
        raise InputError(f"{args.folder}: is scored, so it cannot be tuned on; use --skip")
    inputs = [args.folder, args.tune_on, *model_files(args.config, args.checkpoint)]
    check_writable([args.out], inputs)


def _peers(asked: list[str] | None) -> list[str]:
    """Those asked for must be installed. Unasked, missing ones are only mentioned."""
    from mmuav.benchmark.peers import PEERS, tracker_class

    names = list(PEERS) if asked is None else asked
    try:
        for name in names:
            tracker_class(name)
    except InputError as error:
        if asked:
            raise
        say(f"No peers are compared: {error}")
        return []
    return names
