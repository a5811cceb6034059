"""Train a model. `mim train mmuav` runs this."""

from collections.abc import Sequence

from mmuav.engine.launch import build_runner, one_line_errors, read_config, runner_parser


def main(argv: Sequence[str] | None = None) -> None:
    parser = runner_parser(__doc__)
    parser.add_argument(
        "--resume",
        nargs="?",
        const="auto",
        metavar="CHECKPOINT",
        help="go on from this checkpoint, or from the latest in the work dir",
    )
    parser.add_argument("--amp", action="store_true", help="mixed precision; needs a GPU")
    args = parser.parse_args(argv)
    with one_line_errors():
        config = read_config(args)
        if args.amp:
            config.optim_wrapper.update(type="AmpOptimWrapper", loss_scale="dynamic")
        if args.resume:
            config.resume = True
            config.load_from = None if args.resume == "auto" else args.resume
        build_runner(config).train()


if __name__ == "__main__":
    main()
