"""Tells the user which frames of a recording were bad."""

import warnings

SKIPPED = "skipped, as the file is damaged there"
FLAWED = "tracked, but may be flawed by damage to the file"


class DamageReport:
    """Warns once for each run of frames that share a fate. `close` ends the last run."""

    def __init__(self, where: object) -> None:
        self._where = where
        self._run: tuple[int, int, str] | None = None

    def add(self, first: int, last: int, fate: str = SKIPPED) -> None:
        if first > last:
            return
        if self._run and self._run[1:] == (first - 1, fate):
            first = self._run[0]
        else:
            self.close()
        self._run = (first, last, fate)

    def close(self) -> None:
        if self._run:
            first, last, fate = self._run
            frames = f"frame {first} is" if first == last else f"frames {first} to {last} are"
            self._run = None
            warn(f"{self._where}: {frames} {fate}")


def warn(message: str) -> None:
    """A warning that the `mmuav` command prints, and that Python programs can filter or catch."""
    warnings.warn(message, stacklevel=1)
