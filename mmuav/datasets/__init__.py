"""Dataset readers, clip sampling and transforms."""

import mmuav.plugin  # noqa: F401  (whole, before any module of it is half imported)
