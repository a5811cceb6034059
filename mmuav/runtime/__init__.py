"""The half of mmuav that tracks. It needs no torch, and knows nothing of the plugin."""
