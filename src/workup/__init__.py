"""Repair code by spending compute at test time."""
