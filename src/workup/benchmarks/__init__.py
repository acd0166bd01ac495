"""Datasets, grading, replay and fitting: all that may see the answer key."""
