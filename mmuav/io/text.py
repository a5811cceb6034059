"""Users' text files."""

from pathlib import Path

from mmuav.errors import InputError


def read_text(path: Path) -> str:
    """UTF-8 text, with or without a byte-order mark, with any line ending."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
