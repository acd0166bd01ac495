"""Runners for JavaScript and TypeScript projects."""
