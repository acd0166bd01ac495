"""Which files and functions an issue concerns. Needs no model."""
