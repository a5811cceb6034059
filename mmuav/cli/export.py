"""`mmuav export`."""

import argparse
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from mmuav.cli.messages import say
from mmuav.cli.track import add_model_options
from mmuav.errors import InputError


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser(
        "export",
        help="write a model as ONNX",
        description="Write the detector and the learned association as ONNX graphs.",
    )
    parser.add_argument("out", type=Path, metavar="FOLDER", help="where to write")
    parser.add_argument(
        "--int8", metavar="SOURCE", help="quantise the detector, calibrated on this recording"
    )
    add_model_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from mmuav.io.sources import open_recorded_frames

    if args.out.exists() and not args.out.is_dir():
        raise InputError(f"{args.out}: is not a folder")
    calibration = open_recorded_frames(args.int8) if args.int8 else None

    from mmuav.apis.models import load_plain_model
    from mmuav.deploy.export import export

    with TemporaryDirectory() as draft:  # a failure must leave an earlier export whole
        export(load_plain_model(args.config, args.checkpoint), Path(draft), calibration)
        args.out.mkdir(parents=True, exist_ok=True)
        for graph in sorted(Path(draft).iterdir()):
            say(shutil.copyfile(graph, args.out / graph.name))
