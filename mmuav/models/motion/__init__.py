"""Where a track will be: motion models."""
