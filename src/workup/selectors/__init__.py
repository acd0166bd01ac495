"""Pure functions from evidence to a decision."""
