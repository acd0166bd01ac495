"""Runs inside sandboxes, beside the project's test runner. The Python files work on 3.6 and later."""
