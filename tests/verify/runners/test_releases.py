"""Real projects, with no hint but the image."""

from contextlib import contextmanager

import pytest

from tests.support.releases import DJANGO, PYTEST, SYMPY, rows_of
from tests.verify.runners.projects import change_of, run
from workup.core.settings import Settings
from workup.core.task import Task
from workup.environments.prepare import prepare
from workup.repo.apply import apply_patch
from workup.verify.runners.detect import choose_runner
from workup.verify.runners.protocol import Role

LOOSE = """
    import unittest

    def test_function():
        assert 0

    class Cases(unittest.TestCase):
        def test_method(self):
            pass
    """


@pytest.fixture(scope="module")
def release(release_image):
    @contextmanager
    def opened(name):
        task = Task(name, "", image=release_image(name))
        with prepare(task, Settings()) as workspace, workspace.environment.sandbox() as sandbox:
            yield workspace.snapshot, sandbox

    return opened


@pytest.mark.parametrize(
    ("name", "task", "product", "unit"),
    [
        (DJANGO, "django__django-14373", "django/test/testcases.py", "tests/utils_tests/test_text.py"),
        (SYMPY, "sympy__sympy-19495", "sympy/testing/pytest.py", "sympy/testing/tests/test_pytest.py"),
        (PYTEST, "pytest-dev__pytest-10051", "src/_pytest/pytester.py", "testing/test_setupplan.py"),
    ],
)
def test_existing_and_model_written_tests_report(release, shared_data, name, task, product, unit):
    with release(name) as (snapshot, sandbox):
        runner = choose_runner(snapshot, Settings())
        assert runner.role(product) is Role.PRODUCT and unit in runner.units

        report = run(runner, sandbox, {}, units=[unit], coverage=True)
        assert report.complete and set(report.outcomes.values()) == {"passed"}
        assert set(report.units.values()) == {unit} and report.coverage[unit][product]

        patch = rows_of(shared_data, "reproduction-tests", task)[0]["test_patch"]
        loose, broken = runner.new_test("loose", unit).path, runner.new_test("broken").path
        (written,) = change = apply_patch(snapshot, patch.encode()).change
        change = {**change, **change_of({loose: LOOSE, broken: "1 / 0"})}
        report = run(runner, sandbox, change, units=list(map(runner.unit_of, change)), added=True)
        outcomes = sorted((report.units[test], outcome) for test, outcome in report.outcomes.items())
        assert outcomes == sorted(
            [(written, "failed"), (loose, "failed"), (loose, "passed"), (broken, "error")]
        )
        assert report.complete


def test_djangos_labels_and_manage_py(release):
    with release(DJANGO) as (snapshot, sandbox):
        test = "utils_tests.test_text.TestUtilsText.test_wrap"
        runner = choose_runner(snapshot, Settings(test=f"./tests/runtests.py -v 2 --parallel 2 {test} str"))
        assert runner.units == ("tests/str/tests.py", "tests/utils_tests/test_text.py")
        assert run(runner, sandbox, {}, units=runner.units[1:]).outcomes == {test: "passed"}

        site = {
            "site/manage.py": "from django.core.management import *\nexecute_from_command_line()",
            "site/conf.py": "SECRET_KEY = 'a'",
            "site/tests.py": LOOSE + "\n    class More(Cases): pass",
        }
        line = "cd site && python manage.py test --settings conf --parallel 2"
        report = run(choose_runner(snapshot, Settings(test=line)), sandbox, change_of(site))
        assert report.units == {f"tests.{name}.test_method": "site/tests.py" for name in ("Cases", "More")}
