"""Snapshots of a git tree; reading, applying, writing and comparing patches."""
