"""Track swarms of small drones in video. Importing this registers the components with mmdet."""

import os
import sys
from pathlib import Path

from mmuav.errors import InputError
from mmuav.version import __version__

__all__ = ["InputError", "__version__"]

# conda-forge's OpenCV otherwise switches OpenMP to a mode in which torch's backward pass hangs.
os.environ.setdefault("OPENCV_FOR_OPENMP_DYNAMIC_DISABLE", "1")
# Idle OpenMP threads would spin for 200 ms, on cores that decoding and association need.
os.environ.setdefault("KMP_BLOCKTIME", "1")

# torch and mmdet take seconds to import, so the `mmuav` command does it only where it needs them.
if Path(sys.argv[0]).stem != "mmuav":
    import mmuav.plugin  # noqa: F401
