"""Finds a shipped config for other configs to inherit, and the files that a config inherits."""

from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path, PurePath

from mmuav.errors import InputError
from mmuav.extras import require
from mmuav.shipped import CONFIGS, SHIPPED_MODELS, config_path


def config_file(name: str) -> str:
    """The path of a shipped config: `_base_ = __import__("mmuav").config_file(NAME)`.

    mmengine evaluates that line apart from the file's imports, and keeps `mmuav::NAME` for a
    fixed list of packages.

    Args:
        name: A shipped model, a config's file name, or as much of its path as makes it unique.
    """
    if name in SHIPPED_MODELS:
        return str(config_path(name).resolve())
    ending = PurePath(name if name.endswith(".py") else f"{name}.py").parts
    files = sorted(CONFIGS.rglob("*.py"))
    found = [file for file in files if file.parts[-len(ending) :] == ending]
    if len(found) == 1:
        return str(found[0].resolve())
    if found:
        options = ", ".join(file.relative_to(CONFIGS).as_posix() for file in found)
        raise InputError(f"{name}: several shipped configs have that name: {options}")
    near = get_close_matches(ending[-1], [file.name for file in files], 1)
    raise InputError(f"{name}: no such shipped config" + (f"; {near[0]} is near" if near else ""))


def config_and_bases(path: Path | str) -> Iterator[Path]:
    """The files that mmengine reads for a config."""
    reader = require("mmengine.config").Config
    pending, seen = [Path(path)], set()
    while pending:
        if (file := pending.pop().resolve()) not in seen:
            seen.add(file)
            yield file
            with suppress(Exception):  # reading the config will say what is wrong with it
                bases = reader._get_base_files(str(file))
                pending += [Path(reader._get_cfg_path(base, str(file))[0]) for base in bases]
