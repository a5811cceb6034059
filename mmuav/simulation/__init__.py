"""Swarms with exact labels, rendered or composited over real scenes."""
