"""What a search of a tracker's settings aims at."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from mmuav.errors import InputError

HIGHER_IS_BETTER = ("HOTA", "MOTA", "IDF1", "centre_IDF1", "centre_recall")
LOWER_IS_BETTER = ("false_tracks_per_minute", "false_per_frame", "time_to_first_report")
AIMS = (*HIGHER_IS_BETTER, *LOWER_IS_BETTER)
RECALL_LEEWAY = 3.0  # points

Results = Mapping[str, float]


@dataclass(frozen=True)
class Aim:
    """One of the metric's scores to improve, and limits on two others.

    Attributes:
        score: One of `AIMS`.
        max_false_tracks: A minute.
        min_recall: `centre_recall`, in percent.
    """

    score: str = "HOTA"
    max_false_tracks: float | None = None
    min_recall: float | None = None

    def from_start(self, own: Results) -> "Aim":
        """The aim for a search whose first trial scored `own`.

        Reporting nothing gives no false track, and reporting everything no delay. So those aims
        are held, unless told otherwise, near what the tracker already does.
        """
        has_drones = "centre_recall" in own
        if not has_drones and (not self.score.startswith("false") or self.min_recall is not None):
            raise InputError("the validation videos show no drone; aim at false_tracks_per_minute")
        aim = self
        if has_drones and self.score in LOWER_IS_BETTER and self.min_recall is None:
            aim = replace(aim, min_recall=own["centre_recall"] - RECALL_LEEWAY)
        is_eager = self.score in ("centre_recall", "time_to_first_report")
        if is_eager and self.max_false_tracks is None:
            aim = replace(aim, max_false_tracks=own["false_tracks_per_minute"])
        return aim

    def excess(self, results: Results) -> float:
        """How far the results lie outside the limits; 0 within them."""
        excess = 0.0
        if self.max_false_tracks is not None:
            excess += max(results["false_tracks_per_minute"] - self.max_false_tracks, 0)
        if self.min_recall is not None:
            excess += max(self.min_recall - results["centre_recall"], 0)
        return excess

    def merit(self, results: Results) -> float:
        """Higher is better. All results within the limits beat all that are not."""
        if excess := self.excess(results):
            return -1e9 * (1 + excess)
        if self.score in LOWER_IS_BETTER:
            return -results.get(self.score, math.inf)  # nothing reported has no delay to measure
        return results[self.score]
