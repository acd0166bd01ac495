"""The engine: spends attempts on a task, gathers evidence and decides."""
