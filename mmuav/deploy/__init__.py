"""Loads a trained model, and writes it in the form that the runtime runs without torch."""

import mmuav.plugin  # noqa: F401  (whole, before any module of it is half imported)
