"""Track a test set and score it. `mim test mmuav` runs this."""

from collections.abc import Sequence

from mmuav.engine.checkpoints import load_weights
from mmuav.engine.launch import build_runner, one_line_errors, read_config, runner_parser


def main(argv: Sequence[str] | None = None) -> dict:
    parser = runner_parser(__doc__)
    parser.add_argument("checkpoint", help="weights that fit the config")
    parser.add_argument("--show-dir", help="write an annotated video of each sequence here")
    args = parser.parse_args(argv)
    with one_line_errors():
        config = read_config(args)
        # The Runner's own loader only warns of weights that do not fit, and may run code.
        config.update(load_from=None, resume=False)
        if args.show_dir:
            config.default_hooks.visualization.update(draw=True, test_out_dir=args.show_dir)
        config.tested_checkpoint = args.checkpoint  # for the guard of inputs
        runner = build_runner(config)
        load_weights(runner.model.module if runner.distributed else runner.model, args.checkpoint)
        return runner.test()


if __name__ == "__main__":
    main()
