"""Training machinery: hooks, checkpoints and distributed runs."""
