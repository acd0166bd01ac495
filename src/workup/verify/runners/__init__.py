"""Running a project's tests with its own runner, and reading a result for each test."""
