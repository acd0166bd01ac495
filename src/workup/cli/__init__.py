"""The command line: argument parsing only. Heavy imports wait until their command runs."""
