"""Reproduces the papers' tables: `mmuav benchmark`."""
