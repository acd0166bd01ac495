"""Turning a task into a snapshot and an environment that can run its tests."""
