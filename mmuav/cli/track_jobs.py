"""The work of `mmuav track`. Inputs are checked first, as torch takes seconds to import."""

import gc
import time
from argparse import Namespace
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2

from mmuav.cli.messages import say, say_error, with_progress
from mmuav.errors import InputError
from mmuav.io.frames import BlankFrames, FrameSource
from mmuav.io.live import LiveSource
from mmuav.io.mot_files import MotTable, format_result, read_mot_file
from mmuav.io.sources import open_source, source_files, sources_in
from mmuav.io.video import VideoFile, without_password
from mmuav.outputs.writing import Outputs
from mmuav.structures.frames import DEFAULT_FRAME_RATE
from mmuav.visualization.window import Window

if TYPE_CHECKING:
    from mmuav.runtime.model import Model

FILE_OPTIONS = {
    "out": ".txt",
    "jsonl": ".jsonl",
    "video": ".mp4",
    "detections": ".txt",
    "first_frame": ".txt",
}


@dataclass
class Job:
    """One source, and where its tracks go."""

    name: str
    source: FrameSource
    outputs: Outputs
    detections: MotTable | None = None
    first: MotTable | None = None
    fill_gaps: int | None = None

    def run(self, model: "Model") -> None:
        from mmuav.runtime.loop import track_boxes, track_frames

        if self.detections is None:
            results = track_frames(model, self.source, self.first)
        else:
            results = track_boxes(model, self.source, self.detections, self.first)
        shown = with_progress(results, self.name, self.source.length)
        start = time.perf_counter()
        try:
            with closing(results), closing(shown):
                self.outputs.write(shown, self.source.frame_rate)
        finally:
            if count := self.outputs.frames_written:
                speed = count / (time.perf_counter() - start)
                files = f" ({model.engine})" + "".join(f"\n  {path}" for path in self.outputs.paths)
                say(f"{self.name}: tracked {count} frames, {speed:.0f} a second{files}")
        if self.fill_gaps and self.outputs.mot:
            _fill_gaps(self.outputs.mot, self.fill_gaps)


def track(args: Namespace) -> None:
    if args.source is None and args.detections is None:
        raise InputError("name a SOURCE, or --detections")
    if not (args.out or args.jsonl or args.video or args.show):
        raise InputError("name an output: --out, --jsonl, --video or --show")
    if args.fill_gaps and (not args.out or args.out.is_char_device() or args.out.is_fifo()):
        raise InputError("--fill-gaps needs --out, and a file that it can rewrite")
    if args.int8 and args.detections:
        raise InputError("--int8 is for the detector, which --detections replaces")
    window = Window() if args.show else None
    many = sources_in(Path(args.source)) if args.source else {}
    if many:
        _track_many(args, many, window)
    else:
        _plan(args, window).run(_load_model(args))


def _track_many(args: Namespace, sources: dict[str, Path], window: Window | None) -> None:
    """A source that fails is reported, and the others are still tracked."""
    folders = {option: getattr(args, option) for option in FILE_OPTIONS if getattr(args, option)}
    for option, folder in folders.items():
        if folder.is_file() or folder.suffix == FILE_OPTIONS[option]:
            raise InputError(f"{folder}: must be a folder, as {args.source} holds many sources")
    model = _load_model(args)
    failures = 0
    for name, path in sources.items():
        files = {option: at / (name + FILE_OPTIONS[option]) for option, at in folders.items()}
        try:
            _plan(Namespace(**vars(args) | files | {"source": str(path)}), window).run(model)
        except InputError as error:
            say_error(error)
            failures += 1
        if window and window.dismissed:
            break
    if failures:
        raise InputError(f"{args.source}: {failures} of {len(sources)} sources failed")


def _load_model(args: Namespace) -> "Model":
    return load_quickly(
        args.config,
        args.checkpoint,
        device=args.device,
        backend=args.backend,
        int8=args.source if args.int8 else None,
        exported=args.exported,
        precision=args.precision,
    )


def load_quickly(*args: Any, **kwargs: Any) -> "Model":
    """`load_model`, keeping the garbage collector off the libraries' many lasting objects.

    Sweeping them slows start-up, and later stalls a frame now and then.
    """
    cv2.setNumThreads(0)  # its calls are short, and its idle threads would spin on busy cores
    gc.disable()
    try:
        from mmuav.apis import load_model

        return load_model(*args, **kwargs)
    finally:
        gc.freeze()
        gc.enable()


def _plan(args: Namespace, window: Window | None) -> Job:
    outputs = Outputs(args.out, args.jsonl, args.video, window)
    inputs = (args.detections, args.first_frame, args.config, args.checkpoint, args.exported)
    outputs.check([*source_files(args.source), *(Path(path) for path in inputs if path)])
    name = without_password(args.source) if args.source else str(args.detections)
    source: FrameSource = BlankFrames(args.frame_rate or DEFAULT_FRAME_RATE, None, None)
    if args.source is not None:
        source = open_source(args.source, args.frame_rate, args.reconnect)

    if isinstance(source, LiveSource):
        for option in ("detections", "fill_gaps", "frame_rate"):
            if getattr(args, option):
                raise InputError(f"{name}: is live; --{option.replace('_', '-')} is for recordings")
        if window:
            window.paced = False
    if isinstance(source, BlankFrames) and (outputs.need_pixels or not args.detections):
        lack = "to draw on" if args.detections else "to track, and no --detections were given"
        raise InputError(f"{name}: has no frames {lack}")

    detections = None
    if args.detections:
        # A video's header can be wrong about its length.
        length = sum(1 for _ in source.frames()) if isinstance(source, VideoFile) else source.length
        detections = read_mot_file(args.detections, "detections", length)
        if not outputs.need_pixels:
            source = BlankFrames(source.frame_rate, length or detections.last_frame, source.size)
    first = _first_frame(args.first_frame) if args.first_frame else None
    return Job(name, source, outputs, detections, first, args.fill_gaps)


def _first_frame(path: Path) -> MotTable:
    truth = read_mot_file(path, "truth")
    first = truth.in_frame(1)
    if len(truth) and not len(first):
        raise InputError(f"{path}: has no boxes in frame 1; its first frame is {truth.frames[0]}")
    return first[first.is_target]


def _fill_gaps(path: Path, max_gap: int) -> None:
    from mmuav.evaluation.gap_filling import TrajectoryFilling

    filled = TrajectoryFilling(max_gap)(read_mot_file(path, "result"))
    path = path.resolve()
    draft = path.with_name(f".{path.name}.part")  # a full disk must not cost the tracks
    try:
        draft.write_text(format_result(filled))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
