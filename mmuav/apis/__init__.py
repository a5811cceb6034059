"""The Python API and the workflows behind the commands."""
