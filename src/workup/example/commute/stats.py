"""Summaries of a list of numbers."""


def median(values):
    """Return the median of the values."""
    ordered = sorted(values)
    return ordered[len(ordered) // 2]


def spread(values):
    """Return the distance between the least and the greatest value."""
    return max(values) - min(values)
