"""Checks a command's outputs before it does any work."""

import os
from collections.abc import Iterable
from pathlib import Path

from mmuav.errors import InputError


def check_writable(outputs: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Refuse a file that cannot be written or would replace an input."""
    taken = {path.resolve() for path in inputs}
    for path in outputs:
        if path.resolve() in taken:
            raise InputError(f"{path}: is already an input or an output of this command")
        taken.add(path.resolve())
        if path.is_dir():
            raise InputError(f"{path}: is a folder; name a file")
        nearest = next(place for place in (path, *path.parents) if place.exists())
        if not os.access(nearest, os.W_OK) or (nearest != path and not nearest.is_dir()):
            raise InputError(f"{path}: cannot be written")
