"""Rows of numbers, as programs, people and spreadsheets save them."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmuav.errors import InputError
from mmuav.io.text import read_text

_PADDING = " \t\xa0,;|\"'"


@dataclass(frozen=True)
class NumberRows:
    """A file's numbers.

    Attributes:
        values: (N, C) float64.
        lines: The line of the file that each row is on, from 1, (N,).
        header: The line number and the cells of the row that names the columns, if there is one.
    """

    values: np.ndarray
    lines: np.ndarray
    header: tuple[int, list[str]] | None


def read_number_rows(path: Path, min_columns: int, member: str | None = None) -> NumberRows:
    """Read rows separated by commas, semicolons, tabs, bars or spaces.

    Empty rows, `#` comments, and titles and a header above the numbers are skipped.
    """
    numbered = [
        (number, line.strip(" "))
        for number, line in enumerate(read_text(path, member).split("\n"), 1)
        if line.strip(_PADDING)
    ]
    start = next((i for i, (_, line) in enumerate(numbered) if _is_data(line)), len(numbered))
    headings = [(number, _cells([line])[0]) for number, line in numbered[:start]]
    header = next((row for row in reversed(headings) if len(row[1]) >= min_columns), None)
    body = [(number, line) for number, line in numbered[start:] if not line.startswith("#")]
    lines = np.array([number for number, _ in body], dtype=np.int64)
    if not body:
        prose = [number for number, line in numbered if not line.startswith("#")]
        if prose and not (header and "frame" in header[1][0].lower()):
            raise InputError(f"{path}:{prose[0]}: this is text, not rows of numbers")
        return NumberRows(np.empty((0, min_columns)), lines, header)

    rows = _cells([line for _, line in body])
    if any("," in cell for cells in rows for cell in cells):
        rows = _with_decimal_points(path, rows, lines)
    for cells, number in zip(rows, lines, strict=True):
        if len(cells) < min_columns or len(cells) != len(rows[0]):
            expected = f"at least {min_columns}" if len(cells) < min_columns else len(rows[0])
            raise InputError(f"{path}:{number}: expected {expected} columns, found {len(cells)}")
    try:
        return NumberRows(np.array(rows, dtype=np.float64), lines, header)
    except ValueError:
        row, column = next(
            (i, j) for i, cells in enumerate(rows) for j, c in enumerate(cells) if not _is_number(c)
        )
        cause = f"column {column + 1} is {rows[row][column][:40]!r}, not a number"
        raise InputError(f"{path}:{lines[row]}: {cause}") from None


def _is_data(line: str) -> bool:
    """A damaged first row counts as data, so that it is reported and not skipped as a title."""
    if line.startswith("#"):
        return False
    numbers = [_is_number(cell.replace(",", ".")) for cell in _cells([line])[0]]
    return all(numbers[:2]) or sum(numbers) >= 4


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True


def _cells(lines: list[str]) -> list[list[str]]:
    """Split by the first line's separator, and drop empty cells at the end of a row."""
    separator = next((s for s in ";\t|," if s in lines[0].rstrip(_PADDING)), " ")
    lines = [line.rstrip(" \t\xa0" + separator) for line in lines]
    if separator == " ":
        return [line.replace('"', "").split() for line in lines]
    return [
        _split_quoted(line, separator) if '"' in line else line.split(separator) for line in lines
    ]


def _split_quoted(line: str, separator: str) -> list[str]:
    return next(
        csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True)
    )


def _with_decimal_points(path: Path, rows: list[list[str]], lines: np.ndarray) -> list[list[str]]:
    """Read commas inside cells as decimal marks, unless they may be grouping thousands."""
    with_comma = [(n, c) for n, cells in zip(lines, rows, strict=True) for c in cells if "," in c]
    has_points = any("." in cell for cells in rows for cell in cells)
    if has_points or all(re.fullmatch(r"\s*-?[1-9]\d{0,2},\d{3}\s*", c) for _, c in with_comma):
        number, cell = with_comma[0]
        raise InputError(
            f"{path}:{number}: the comma in {cell[:40]!r} is ambiguous; "
            "use one separator and one decimal mark, and do not group thousands"
        )
    return [[cell.replace(",", ".") for cell in cells] for cells in rows]
