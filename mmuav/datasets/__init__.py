"""Dataset readers, clip sampling and transforms."""
