"""Registered model components."""

import mmuav.plugin  # noqa: F401  (whole, before any module of it is half imported)
