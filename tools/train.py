"""Train a model. `mim train mmuav` runs this."""

import os
import signal
import sys
import threading
from collections.abc import Sequence


def main(argv: Sequence[str] | None = None) -> None:
    # Imported here, since CUDA cannot be used in a process that was forked after torch's import.
    from mmuav.engine.launch import one_line_errors, read_config, runner_parser, train, use_amp

    parser = runner_parser(__doc__)
    parser.add_argument(
        "--resume",
        nargs="?",
        const="auto",
        metavar="CHECKPOINT",
        help="go on from this checkpoint, or from the latest in the work dir if it has one",
    )
    parser.add_argument("--amp", action="store_true", help="mixed precision; needs a GPU")
    args = parser.parse_args(argv)
    with one_line_errors():
        config = read_config(args)
        if args.amp:
            use_amp(config)
        train(config, args.resume)


def continue_in_child() -> None:
    """Return in a child process. This one passes signals on to it, and exits as it does.

    mim kills its script a quarter of a second after Ctrl-C, too soon to write a checkpoint. The
    child takes its parent's death for a SIGTERM, and so ends in good order.
    """
    parent_gone, parent_alive = os.pipe()
    if child := os.fork():
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda received, _: os.kill(child, received))
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        sys.exit(status if status >= 0 else 128 - status)
    os.close(parent_alive)

    def stop_with_parent() -> None:
        os.read(parent_gone, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=stop_with_parent, daemon=True).start()


if __name__ == "__main__":
    if sys.platform == "linux":
        continue_in_child()
    main()
