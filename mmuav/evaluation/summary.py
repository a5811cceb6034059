"""The scores of several sequences, as a table and as JSON."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tabulate import tabulate

from mmuav.evaluation.operator_scores import OperatorScores, pool_operator_scores
from mmuav.evaluation.scores import Scores, pool

POOLED = "pooled"
# A table has no room for the keys of the JSON.
_OPERATOR_HEADINGS = {
    "centre_IDF1": "IDF1",
    "centre_recall": "recall",
    "centre_IDs": "IDs",
    "false_per_frame": "false boxes/frame",
    "false_tracks_per_minute": "false tracks/min",
    "long_false_tracks_per_minute": "of 1 s or more",
    "time_to_first_report": "first report (s)",
    "unreported_targets": "never reported",
}


@dataclass(frozen=True)
class Summary:
    """Each sequence's scores, whether tracks began from true boxes, and if they looked ahead."""

    sequences: Mapping[str, Scores]
    first_frame_boxes: bool
    operator: Mapping[str, OperatorScores] = field(default_factory=dict)
    offline: bool = False

    @property
    def pooled(self) -> Scores:
        return pool(self.sequences.values())

    def totals(self) -> dict:
        """All the scores of all sequences together."""
        operator = pool_operator_scores(self.operator.values()).summary() if self.operator else {}
        return self.pooled.summary() | operator

    def as_dict(self) -> dict:
        """The totals, with each sequence's scores under `sequences`."""
        sequences = {name: scores.summary() for name, scores in self.sequences.items()}
        for name, operator in self.operator.items():
            sequences[name] |= operator.summary()  # type: ignore[arg-type]
        marks = dict(first_frame_boxes=self.first_frame_boxes) | (
            dict(offline=True) if self.offline else {}
        )
        return self.totals() | marks | dict(sequences=sequences)

    def rows(self) -> list[dict]:
        """A row a sequence and, if there are several, a pooled one."""
        named = list(self.sequences.items())
        if len(named) > 1:
            named.append((POOLED, self.pooled))
        rows = [dict(sequence=name) | scores.summary() for name, scores in named]
        return [{key: row[key] for key in row if key != "mean_MOTA"} for row in rows]

    def operator_rows(self) -> list[dict]:
        """The same for the operator's scores."""
        named = [(name, scores.summary()) for name, scores in self.operator.items()]
        if len(named) > 1:
            named.append(("all", pool_operator_scores(self.operator.values()).summary()))
        return [
            dict(sequence=name) | {title: scores[key] for key, title in _OPERATOR_HEADINGS.items()}
            for name, scores in named
        ]

    def notes(self) -> list[str]:
        return [
            f"Mean MOTA over sequences (Track 3's score): {100 * self.pooled.mean_mota:.2f}",
            f"First-frame boxes: {'used' if self.first_frame_boxes else 'not used'}",
            *(["Offline: the tracks were refined with later frames"] if self.offline else []),
        ]

    def __str__(self) -> str:
        parts = [_table(self.rows())]
        if self.operator:
            parts += [
                "",
                "The operator's scores, by centre distance:",
                _table(self.operator_rows()),
            ]
        return "\n".join([*parts, "", *self.notes()])


def _table(rows: list[dict]) -> str:
    return tabulate(rows, headers="keys", floatfmt=".2f", disable_numparse=[0], missingval="-")
