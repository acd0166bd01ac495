"""The release images that CI builds from the public data, and the tasks that run in them."""

import json
import subprocess

DJANGO, SYMPY, PYTEST = "django-3.2", "sympy-1.6.2", "pytest-7.1.2"


def read_rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def rows_of(shared_data, name, instance_id):
    """That task's rows in `runnable/NAME.jsonl`."""
    rows = read_rows(shared_data / "runnable" / f"{name}.jsonl")
    return [row for row in rows if row["instance_id"] == instance_id]


def check_out(image, folder):
    """A copy of the image's repository."""
    container = subprocess.check_output(["docker", "create", image], text=True).strip()
    try:
        subprocess.run(["docker", "cp", f"{container}:/testbed", folder / "repo"], check=True)
    finally:
        subprocess.run(["docker", "rm", container], check=True, capture_output=True)
    return folder / "repo"
