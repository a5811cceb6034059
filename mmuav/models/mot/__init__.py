"""Whole models: from frames to tracks."""
