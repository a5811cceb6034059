"""Frame sources, MOT files and output writers."""
