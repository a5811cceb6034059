"""Training machinery: hooks, checkpoints and distributed runs."""

import mmuav.plugin  # noqa: F401  (whole, before any module of it is half imported)
