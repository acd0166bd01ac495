"""Compare routes to work from a log of trips."""
