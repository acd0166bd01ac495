"""Django's runner: `manage.py test` in a site, and `tests/runtests.py` in Django itself."""

import posixpath
import re
import shlex
from functools import cached_property

from workup.repo.snapshot import Snapshot
from workup.verify.runners.line import Call
from workup.verify.runners.paths import ancestors, is_within, matches
from workup.verify.runners.protocol import Selection
from workup.verify.runners.python.unittest import Unittest, uses_pytest

_OWN_SCRIPT = "tests/runtests.py"
_NEVER_RUN = re.compile(r"tests/(?:data|import_error_package|test_runner_apps)/")


class Django(Unittest):
    name = "Django"
    style = (
        "Write a class that derives from django.test.SimpleTestCase, or from TestCase if it needs the"
        " database. Define no models and configure no settings. Do not import pytest."
    )
    valued = frozenset(
        {
            *(
                "-v",
                "--verbosity",
                "--settings",
                "--parallel",
                "-k",
                "--tag",
                "--exclude-tag",
                "-p",
                "--pattern",
            ),
            *("-t", "--top-level-directory", "--testrunner", "--pythonpath", "--shuffle", "--durations"),
            *("--start-at", "--start-after", "--selenium", "--configuration"),
        }
    )
    subcommand = "test"

    @staticmethod
    def recognises(call: Call, snapshot: Snapshot) -> bool:
        is_site = call.name in ("manage.py", "django-admin", "django") and "test" in call.arguments[:1]
        return is_site or (call.path(call.program.text) == _OWN_SCRIPT and _is_django_itself(snapshot))

    @classmethod
    def detect(cls, snapshot: Snapshot) -> str | None:
        if _is_django_itself(snapshot):
            return f"python3 {_OWN_SCRIPT} --settings=test_sqlite --parallel=1"
        script = min((path for path in snapshot.paths if matches(path, ("manage.py",))), key=len, default="")
        if not script or script.count("/") > 1 or uses_pytest(snapshot):
            return None
        folder = posixpath.dirname(script)
        line = (f"cd {shlex.quote(folder)} && " if folder else "") + "python3 manage.py test"
        return line if b"django" in snapshot.read(script) else None

    def narrowed(self, selection: Selection) -> str:
        """Django's own script installs, checks and makes tables for only the apps that it is given."""
        if not (self.call and self._is_own and selection.units):
            return self.line
        if self.call.positionals(self.valued) and not self.labels and not selection.added:
            return self.line
        labels = [
            label
            for unit in selection.units
            for label in ([self.module_of(unit)] if selection.added else self.labels_for(unit))
        ]
        call = self.call.without_options(valued=("--start-at", "--start-after"))
        return call.without_positionals(self.valued).plus("--", *labels).script() if labels else self.line

    def is_test_file(self, path: str) -> bool:
        if self._is_own and path in self.snapshot:
            in_app = is_within(path, "tests") and path.count("/") > 1 and not _NEVER_RUN.match(path)
            return in_app and matches(path, ("test*.py",)) and self.import_root(path) == "tests"
        return not (self._is_own and is_within(path, "django")) and super().is_test_file(path)

    def in_command(self, unit: str) -> bool:
        # Without a spatial database, naming one of these aborts the run.
        is_spatial = self._is_own and unit.startswith("tests/gis_tests/")
        return (not is_spatial or bool(self.labels)) and super().in_command(unit)

    def is_setup(self, path: str) -> bool:
        is_script = (
            path in (_OWN_SCRIPT, "tests/test_sqlite.py") if self._is_own else matches(path, ("manage.py",))
        )
        named = self.call.values("--settings", "--testrunner") if self.call else []
        # A site's ordinary settings are product.
        is_named = any(
            f"{name}.".startswith(f"{self.module_of(path)}.") and "test" in name.lower() for name in named
        )
        return is_script or (is_named and path.endswith(".py")) or super().is_setup(path)

    @cached_property
    def top(self) -> str:
        if self._is_own:
            return "tests"
        script = self.here.path(self.here.program.text) if self.here.name == "manage.py" else ""
        return next(ancestors(script), self.here.folder)

    @cached_property
    def first_unit(self) -> str:
        """In Django itself, a test beside the script starts soonest: it installs no app."""
        return _OWN_SCRIPT if self._is_own else super().first_unit

    @cached_property
    def start(self) -> str:
        return "" if self._is_own else self.here.folder

    @cached_property
    def _is_own(self) -> bool:
        return _is_django_itself(self.snapshot)


def _is_django_itself(snapshot: Snapshot) -> bool:
    return _OWN_SCRIPT in snapshot and "django/test/runner.py" in snapshot
