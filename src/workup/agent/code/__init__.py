"""Source files as the agent sees them: their text, kind and structure."""
