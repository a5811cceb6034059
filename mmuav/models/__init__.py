"""Registered model components."""
