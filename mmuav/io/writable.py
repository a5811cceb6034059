"""Checks a command's outputs before it does any work."""

import os
import sys
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path

from mmuav.errors import InputError


def check_writable(
    outputs: Iterable[Path | None], inputs: Iterable[Path | str | None] = ()
) -> None:
    """Refuse an output that cannot be written, or is an input or another output by any name.

    Args:
        outputs: Every file that the command will write.
        inputs: Every file that it reads. A folder stands for all the files under it, so give
            `sources.source_files` of a SOURCE, beside which users may well keep their results.
    """
    taken: dict[Hashable, Path] = {}
    paths = [path for path in outputs if path and str(path) != os.devnull]
    folders = {_identity(folder) for folder in {p for path in paths for p in path.parents}}
    for path in paths:
        if path.is_dir():
            raise InputError(f"{path}: is a folder; name a file")
        identity = _identity(path)
        if identity in taken or identity in folders:
            raise _refusal(path, taken.get(identity, path))
        taken[identity] = path
        nearest = next(place for place in (path, *path.parents) if place.exists())
        if not os.access(nearest, os.W_OK) or (nearest != path and not nearest.is_dir()):
            raise InputError(f"{path}: cannot be written")
    if any(Path(os.path.realpath(path)).is_file() for path in paths):
        for file in _files(inputs):
            if output := taken.get(_identity(file)):
                raise _refusal(output, file)


def _refusal(path: Path, other: Path) -> InputError:
    alias = "" if other == path else f", as {other}"
    return InputError(f"{path}: is already an input or an output of this command{alias}")


def _files(inputs: Iterable[Path | str | None]) -> Iterator[Path]:
    for path in map(Path, filter(None, inputs)):
        if _inode(path):
            yield from path.rglob("*") if path.is_dir() else [path]


def _identity(path: Path) -> Hashable:
    """Equal for all the names of one file: links, other spellings, other mounts."""
    real = os.path.realpath(path)  # "new/../a" is "a" once the folder has been made
    name = real.casefold() if sys.platform in ("win32", "darwin") else real
    inode = _inode(path) or _inode(Path(real))
    return inode if inode and inode[1] else name  # some network drives number every file 0


def _inode(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino
