"""The run database and the cache of verdicts."""
