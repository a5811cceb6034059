"""Offline tracking: a second look at a whole recording's tracks. Start at `refinement`."""
