"""Users' text files."""

import zipfile
import zlib
from pathlib import Path

from mmuav.errors import InputError


def read_text(path: Path, member: str | None = None) -> str:
    """UTF-8 text, with or without a byte-order mark, from a file or from a member of a zip."""
    try:
        if member is None:
            return path.read_text(encoding="utf-8-sig")
        with zipfile.ZipFile(path) as archive:
            if member not in archive.namelist():
                raise InputError(f"{path}: holds no {member}")
            return zipfile.Path(archive, member).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from None
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
