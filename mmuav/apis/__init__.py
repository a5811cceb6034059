"""The Python API. These names are public; the modules behind them are not."""

from mmuav.apis.models import load_model
from mmuav.apis.tracker import Tracker
from mmuav.errors import InputError
from mmuav.io.sources import open_source
from mmuav.structures.tracks import DormantTracks, Tracks

__all__ = ["DormantTracks", "InputError", "Tracker", "Tracks", "load_model", "open_source"]
