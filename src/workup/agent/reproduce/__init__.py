"""Tests that show an issue, written by the model without seeing any candidate."""

from workup.agent.reproduce.writer import write_reproductions

__all__ = ["write_reproductions"]
