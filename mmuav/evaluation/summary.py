"""The scores of several sequences, as a table and as JSON."""

from collections.abc import Mapping
from dataclasses import dataclass

from tabulate import tabulate

from mmuav.evaluation.scores import Scores, pool

POOLED = "pooled"


@dataclass(frozen=True)
class Summary:
    """Each sequence's scores, and whether tracks began from the first frame's true boxes."""

    sequences: Mapping[str, Scores]
    first_frame_boxes: bool

    @property
    def pooled(self) -> Scores:
        return pool(self.sequences.values())

    def as_dict(self) -> dict:
        """The pooled scores, with each sequence's under `sequences`."""
        sequences = {name: scores.summary() for name, scores in self.sequences.items()}
        flag = self.first_frame_boxes
        return self.pooled.summary() | dict(first_frame_boxes=flag, sequences=sequences)

    def rows(self) -> list[dict]:
        """A row a sequence and, if there are several, a pooled one."""
        named = list(self.sequences.items())
        if len(named) > 1:
            named.append((POOLED, self.pooled))
        rows = [dict(sequence=name) | scores.summary() for name, scores in named]
        return [{key: row[key] for key in row if key != "mean_MOTA"} for row in rows]

    def notes(self) -> list[str]:
        return [
            f"Mean MOTA over sequences (Track 3's score): {100 * self.pooled.mean_mota:.2f}",
            f"First-frame boxes: {'used' if self.first_frame_boxes else 'not used'}",
        ]

    def __str__(self) -> str:
        table = tabulate(self.rows(), headers="keys", floatfmt=".2f", disable_numparse=[0])
        return "\n".join([table, *self.notes()])
