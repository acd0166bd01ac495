"""Gathers evidence about candidates by running tests. `verifier.Verifier` is the way in."""
