"""Turning what a model wrote into a change to the tree."""
