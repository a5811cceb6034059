"""A table's scores beside the paper's, as Markdown and CSV."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, stdev

from tabulate import tabulate

from mmuav.benchmark.tables import Row, Table

Figures = Mapping[str, float | None]
PAPER = "paper"
WAKINGS = {"woken": "Woken rightly", "woken_wrongly": "Woken wrongly"}


@dataclass(frozen=True)
class Report:
    """A table with our scores.

    Attributes:
        table: The rows, with the paper's figures.
        setting: A sentence on what was trained and tested.
        scores: By condition, such as "ours", then by row name, then a run for each seed. A row
            that was not run is absent.
    """

    table: Table
    setting: str
    scores: Mapping[str, Mapping[str, Sequence[Figures]]]

    def markdown(self) -> str:
        """A table for each condition. The first has the paper's figures too."""
        parts = [f"### {self.table.title}"]
        for index, (condition, scores) in enumerate(self.scores.items()):
            if index:
                parts.append(f"{condition.capitalize()}:")
            parts.append(self._grid(scores, with_paper=not index))
        notes = [self.setting, self.table.note, *self._caveats()]
        return "\n\n".join([*parts, " ".join(filter(None, notes))]) + "\n"

    def write_csv(self, path: Path) -> None:
        """A line for each row and source. Score columns hold means, `*_std` their spread."""
        measured = [*self.table.columns, *WAKINGS]
        columns = ["row", "source", *self.table.columns, "first_frame_boxes", *WAKINGS, "seeds"]
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, [*columns, *(f"{name}_std" for name in measured)])
            writer.writeheader()
            for row in self.table.rows:
                for source, scores in self.scores.items():
                    if runs := scores.get(row.name):
                        line = dict(row=row.name, source=source, seeds=len(runs))
                        line["first_frame_boxes"] = runs[0].get("first_frame_boxes")
                        for name in measured:
                            line[name], line[f"{name}_std"] = _mean_and_spread(runs, name)
                        writer.writerow(line)
                if row.paper:
                    writer.writerow(dict(row.paper, row=row.name, source=PAPER))

    def _grid(self, scores: Mapping[str, Sequence[Figures]], with_paper: bool) -> str:
        rows = self.table.rows
        grid = {"": [row.name for row in rows]}
        for name in [*self.table.columns, *WAKINGS]:
            ours = [_cell(*_mean_and_spread(scores.get(row.name, []), name)) for row in rows]
            grid[WAKINGS.get(name, name)] = ours
            theirs = [row.paper.get(name) for row in rows]
            if with_paper and any(figure is not None for figure in theirs):
                grid[f"{name}, {PAPER}"] = [_cell(figure) for figure in theirs]
        return tabulate(grid, "keys", "github", disable_numparse=True)

    def _caveats(self) -> list[str]:
        runs = {name: len(own) for scores in self.scores.values() for name, own in scores.items()}
        seeds, rows = max(runs.values(), default=1), self.table.rows
        others = [row.name for row in rows if row.config is None]
        groups = {
            "Run once, as no seed changes them": [
                name for name, count in runs.items() if count < seeds and name not in others
            ],
            "Changed at test time only, so not trained apart": [
                row.name for row in rows if _shares_weights(row)
            ],
            "Scored from result files, which may have used first-frame boxes": [
                name for name in others if name in runs
            ],
            "Not run, as mmuav does not implement them and no result files were given": [
                name for name in others if name not in runs
            ],
        }
        spread = f"Mean ± standard deviation over {seeds} seeds." if seeds > 1 else "One seed."
        return [spread, *(f"{text}: {', '.join(own)}." for text, own in groups.items() if own)]


def _shares_weights(row: Row) -> bool:
    return row.learns and row.weights != row.config


def _mean_and_spread(runs: Sequence[Figures], name: str) -> tuple[float | None, float | None]:
    """One run's figure stays as it is, and has no spread."""
    values = [value for run in runs if (value := run.get(name)) is not None]
    if len(values) < 2:
        return next(iter(values), None), None
    return round(float(mean(values)), 3), round(stdev(values), 3)


def _cell(figure: float | None, spread: float | None = None) -> str:
    if figure is None:
        return "-"
    text = str(figure) if isinstance(figure, int) else f"{figure:.1f}"
    return text if spread is None else f"{text} ± {spread:.1f}"
