"""Which sources `mmuav track` reads and which files it writes, settled before any work."""

import re
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from mmuav.errors import InputError
from mmuav.io.sources import source_files, sources_in
from mmuav.io.video import without_password
from mmuav.io.writable import check_writable
from mmuav.limits import MAX_LIVE_SOURCES
from mmuav.outputs.events import EventFile
from mmuav.outputs.history import SourceHistory
from mmuav.outputs.review import ReviewPage
from mmuav.outputs.summary import SummaryFile
from mmuav.outputs.writing import Outputs, Report

OUTPUT_SUFFIXES = {
    "out": ".txt",
    "jsonl": ".jsonl",
    "video": ".mp4",
    "cvat": ".zip",
    "summary": ".csv",
    "events": ".events.jsonl",
    "review": ".html",
}
INPUT_SUFFIXES = {"detections": ".txt", "first_frame": ".txt"}
SHAREABLE = ("summary", "events", "review")
"""These may be one file for many sources."""


class _Source(NamedTuple):
    """Where it is, what messages and outputs call it, and what its own files are named after."""

    location: str | None
    name: str
    stem: str


@dataclass(eq=False)
class Request:
    """One source that is yet to be opened.

    Attributes:
        args: The command's, as if it named only `args.source` and that source's own files.
    """

    args: Namespace
    outputs: Outputs

    @property
    def may_be_live(self) -> bool:
        return _may_be_live(self.args.source)


@dataclass
class Plan:
    """A whole command.

    Attributes:
        title: What messages call all its sources.
        many: Whether it names several sources or a folder of them, even a folder of one.
        shared: The files that all sources write to.
    """

    title: str
    many: bool
    requests: list[Request]
    shared: dict[Path, Report]


def make_plan(args: Namespace) -> Plan:
    sources, many = _sources(args)
    if sum(_may_be_live(source.location) for source in sources) > MAX_LIVE_SOURCES:
        raise InputError(f"more cameras and URLs than the limit of {MAX_LIVE_SOURCES}")
    title = sources[0].name
    if many:
        title = args.sources[0] if len(args.sources) == 1 else "all sources"
    histories = [SourceHistory(source.name) for source in sources]
    shared_options = [name for name in SHAREABLE if many and _names_a_file(getattr(args, name))]
    kinds: dict[str, Callable[[Path], Report]] = dict(
        summary=SummaryFile, events=EventFile, review=lambda at: ReviewPage(at, title, histories)
    )
    shared = [(getattr(args, name), kinds[name](getattr(args, name))) for name in shared_options]
    args = Namespace(**vars(args) | dict.fromkeys(shared_options))

    requests = []
    for source, history in zip(sources, histories, strict=True):
        files = _own_files(args, source.stem) if many else {}
        own = Namespace(**vars(args) | files)
        own.source, own.ignore = source.location, _mask_of(source, args.ignore)
        reports = {name: getattr(own, name) for name in ("cvat", *SHAREABLE)}
        outputs = Outputs(own.out, own.jsonl, own.video, history=history, **reports)
        outputs.shared = [report for _, report in shared]
        outputs.check_names()
        requests.append(Request(own, outputs))
    written = [path for path, _ in shared] + [p for r in requests for p in r.outputs.paths]
    check_writable(written, chain.from_iterable(_inputs(request.args) for request in requests))
    return Plan(title, many, requests, dict(shared))


def _sources(args: Namespace) -> tuple[list[_Source], bool]:
    if not args.sources:
        return [_Source(None, str(args.detections), args.detections.stem)], False
    sources, many = [], len(args.sources) > 1
    for text in args.sources:
        label, location = _label_and_location(text)
        if members := sources_in(Path(location)):
            many, prefix = True, f"{label}-" if label else ""
            sources += [_Source(str(at), str(at), prefix + stem) for stem, at in members.items()]
        else:
            name = f"camera {location}" if _is_camera(location) else without_password(location)
            sources.append(_Source(location, label or name, label or _stem(location)))
    names = _told_apart([source.name for source in sources])
    stems = _told_apart([source.stem for source in sources])
    return list(map(_Source, (source.location for source in sources), names, stems)), many


def _label_and_location(text: str) -> tuple[str | None, str]:
    """`gate=rtsp://camera/ir` is called "gate"."""
    match = re.fullmatch(r"(\w[\w.-]*)=(.+)", text, re.DOTALL)
    if match and (_may_be_live(match[2]) or (Path(match[2]).exists() and not Path(text).exists())):
        return match[1], match[2]
    return None, text


def _is_camera(location: str) -> bool:
    return bool(re.fullmatch("[0-9]{1,2}", location)) and not Path(location).exists()


def _may_be_live(location: str | None) -> bool:
    return location is not None and ("://" in location or _is_camera(location))


def _stem(location: str) -> str:
    if "://" in location:
        address = without_password(location).partition("://")[2]
        return re.sub(r"[^\w.-]+", "_", address).strip("_.")[:100]
    path = Path(location)
    if _is_camera(location):
        return f"camera{location}"
    return path.resolve().name if path.is_dir() else path.stem


def _told_apart(names: list[str]) -> list[str]:
    """A repeated name gains -2, -3 and so on. Letter case does not tell files apart everywhere."""
    given, taken, result = {name.casefold() for name in names}, set(), []
    for name in names:
        if name.casefold() in taken:
            numbered = (f"{name}-{number}" for number in count(2))
            name = next(new for new in numbered if new.casefold() not in given)
            given.add(name.casefold())
        taken.add(name.casefold())
        result.append(name)
    return result


def _names_a_file(path: Path | None) -> bool:
    if path is None or path.is_dir():
        return False
    return path.exists() or path.suffix[1:].isalpha()


def _own_files(args: Namespace, stem: str) -> dict[str, Path]:
    files = {}
    for option, suffix in (OUTPUT_SUFFIXES | INPUT_SUFFIXES).items():
        if folder := getattr(args, option):
            if not folder.is_dir() and (folder.exists() or folder.suffix.lower() == suffix):
                raise InputError(f"{folder}: must be a folder, as there are many sources")
            files[option] = folder / (stem + suffix)
    return files


def _mask_of(source: _Source, given: Path | None) -> Path | None:
    if given is None or not given.is_dir():
        return given
    masks = (given / f"{source.stem}.{suffix}" for suffix in ("png", "PNG"))
    mask = next(filter(Path.is_file, masks), None)
    if mask is None:
        cause = f"has no {source.stem}.png, so nothing is ignored in {source.name}"
        warnings.warn(f"{given}: {cause}", stacklevel=2)
    return mask


def _inputs(args: Namespace) -> Iterator[Path | str | None]:
    yield from source_files(args.source)
    yield from (getattr(args, option) for option in INPUT_SUFFIXES)
    yield from (args.ignore, args.config, args.checkpoint, args.exported)
