"""A table's scores beside the paper's, as Markdown and CSV."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tabulate import tabulate

from mmuav.benchmark.tables import Row, Table

Figures = Mapping[str, float | None]
PAPER = "paper"


@dataclass(frozen=True)
class Report:
    """A table with our scores.

    Attributes:
        table: The rows, with the paper's figures.
        setting: A sentence on what was trained and tested.
        scores: By condition, such as "ours", then by row name. A row that was not run is absent.
    """

    table: Table
    setting: str
    scores: Mapping[str, Mapping[str, Figures]]

    def markdown(self) -> str:
        table = self.table
        lines = [
            [row.name, *(self._cell(row, column) for column in table.columns)] for row in table.rows
        ]
        body = tabulate(lines, ["", *table.columns], "github", disable_numparse=True)
        notes = [f"Each cell: {' / '.join(self.scores)} / *{PAPER}*.", self.setting, table.note]
        return f"### {table.title}\n\n{body}\n\n{' '.join(filter(None, notes + self._caveats()))}\n"

    def write_csv(self, path: Path) -> None:
        """A line for each row and source of figures."""
        with path.open("w", newline="", encoding="utf-8") as file:
            columns = ["row", "source", *self.table.columns, "first_frame_boxes"]
            writer = csv.DictWriter(file, columns, extrasaction="ignore")
            writer.writeheader()
            for row in self.table.rows:
                sources = {name: scores.get(row.name) for name, scores in self.scores.items()}
                for source, figures in (sources | {PAPER: row.paper}).items():
                    if figures is not None:
                        writer.writerow(dict(figures, row=row.name, source=source))

    def _cell(self, row: Row, column: str) -> str:
        ours = [_text(scores.get(row.name, {}).get(column)) for scores in self.scores.values()]
        return " / ".join([*ours, f"*{_text(row.paper[column])}*"])

    def _caveats(self) -> list[str]:
        scored = {name for scores in self.scores.values() for name in scores}
        others = [row.name for row in self.table.rows if row.config is None]
        groups = {
            "Scored from result files, which may have used first-frame boxes": [
                name for name in others if name in scored
            ],
            "Not run, as mmuav does not implement them and no result files were given": [
                name for name in others if name not in scored
            ],
        }
        return [f"{text}: {', '.join(names)}." for text, names in groups.items() if names]


def _text(figure: float | None) -> str:
    if figure is None:
        return "-"
    return str(figure) if isinstance(figure, int) else f"{figure:.1f}"
