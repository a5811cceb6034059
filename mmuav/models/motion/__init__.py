"""Where a track will be: motion models, and the shift that all targets share."""
