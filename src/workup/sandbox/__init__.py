"""Confined places to run untrusted code."""
