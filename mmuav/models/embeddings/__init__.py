"""Extractors: boxes, scores and an appearance feature for each, from any mmdet detector."""
