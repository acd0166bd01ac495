"""Runners for Python projects."""
