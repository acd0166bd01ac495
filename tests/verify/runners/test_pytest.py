import pytest

from tests.support.images import python_image
from tests.verify.runners.projects import Project, sandbox_of, sandbox_with
from workup.verify.runners.protocol import WHOLE_COMMAND

FILES = {
    "shop.py": """
        import functools

        def price():
            return 1

        @functools.lru_cache()
        def tax():
            return 2
        """,
    "tests/test_a.py": """
        import pytest, shop

        @pytest.mark.parametrize("text", ["a b", "a c"])
        def test_parse(text):
            print("tests/test_a.py::test_parse[a c] PASSED")
            assert text == "a b"

        @pytest.mark.skip
        def test_skipped(): pass

        @pytest.mark.xfail
        def test_expected(): assert False

        class TestPrice:
            def test_price(self): assert shop.price() == 1
        """,
    "tests/test_b.py": """
        import pytest, shop

        @pytest.fixture
        def broken(): raise OSError("no fixture")

        @pytest.fixture
        def messy():
            yield
            raise OSError("no clean-up")

        def test_set_up(broken): pass
        def test_clean_up(messy): pass
        def test_tax(): assert shop.tax() == 2
        """,
    "tests/test_c.py": "import missing\ndef test_never(): pass",
}
OUTCOMES = {
    "tests/test_a.py::test_parse[a b]": "passed",
    "tests/test_a.py::test_parse[a c]": "failed",
    "tests/test_a.py::test_skipped": "skipped",
    "tests/test_a.py::test_expected": "skipped",
    "tests/test_a.py::TestPrice::test_price": "passed",
    "tests/test_b.py::test_set_up": "error",
    "tests/test_b.py::test_clean_up": "error",
    "tests/test_b.py::test_tax": "passed",
    "tests/test_c.py": "error",
}
A, B, C = "tests/test_a.py", "tests/test_b.py", "tests/test_c.py"


@pytest.fixture(scope="module")
def sandbox(pytest_image):
    with sandbox_of(pytest_image) as sandbox:
        yield sandbox


def test_each_test_has_its_own_whole_id_whatever_is_printed(sandbox):
    report = Project(sandbox, FILES).run()
    assert report.outcomes == OUTCOMES
    assert report.complete and not report.exit_status_only
    assert "assert 'a c' == 'a b'" in report.failures[f"{A}::test_parse[a c]"]
    assert "missing" in report.failures[C]
    assert report.seconds[A] > 0


def test_pytest_3_on_python_3_6(make_repo):
    repo = make_repo({"requirements.txt": "pytest==3.3.2\nattrs==19.1.0\n", "shop.py": ""})
    with sandbox_with(repo, python_image("3.6")) as sandbox:
        project = Project(sandbox, FILES)
        report = project.run(coverage=True)
        assert report.outcomes == OUTCOMES and report.complete and report.coverage[A]["shop.py"] == {3}
        assert "pytest-3.3.2" in report.log
        report = project.run(units=[B, A], stop_early=True)
        assert report.outcomes == {f"{B}::test_set_up": "error"} and report.complete


def test_forced_colour_workers_and_exitfirst_change_nothing(sandbox):
    settings = "[pytest]\naddopts = --color=yes -n 2 -x --lf\npythonpath = ."
    project = Project(sandbox, FILES | {"pytest.ini": settings}, "pytest")
    for report in project.run(), project.run():
        assert report.outcomes == OUTCOMES and report.complete
        assert "\x1b" not in report.log + "".join(report.failures.values())


@pytest.mark.parametrize(
    ("test", "extra"),
    [
        ("PYTHONPATH=. pytest -q tests 2>&1 | tail -3", {}),
        ("cd tests && env PYTHONPATH='..' python -W ignore -m pytest", {}),
        ("sh check.sh", {"check.sh": "set -e\nexport PYTHONPATH=.\npytest\n"}),
        (f"python -m pytest {A} && python -m pytest {B} {C}", {}),
    ],
)
def test_commands_as_people_type_them(sandbox, test, extra):
    project = Project(sandbox, FILES | extra, test)
    assert project.runner.units == (A, B, C)
    assert project.run(units=[B]).outcomes == {id: said for id, said in OUTCOMES.items() if B in id}


def test_order_narrowing_and_stopping_early(sandbox):
    project = Project(sandbox, FILES)
    tolerated = frozenset({f"{B}::test_set_up", f"{B}::test_clean_up"})
    report = project.run(units=[B, A], stop_early=True, tolerated=tolerated)
    assert [id.partition("::")[2] for id in report.outcomes] == [
        *("test_set_up", "test_clean_up", "test_tax", "test_parse[a b]", "test_parse[a c]")
    ]
    assert report.complete
    assert project.run(units=[A], tests=[f"{A}::test_parse[a b]"]).outcomes.keys() == {
        f"{A}::test_parse[a b]"
    }


def test_the_commands_filters_hold_except_for_added_tests(sandbox):
    project = Project(sandbox, FILES, f"python -m pytest {A}::test_parse {B} -k 'tax or parse'")
    assert project.runner.units == (A, B)
    assert len(project.run().outcomes) == 3
    assert project.run(units=[B]).outcomes == {f"{B}::test_tax": "passed"}
    path = "odd place/test_issue-1.py"
    report = project.run({path: "def test_it(): assert 0"}, units=[project.runner.unit_of(path)], added=True)
    assert report.outcomes == {f"{path}::test_it": "failed"}


def test_coverage_names_the_functions_that_each_unit_ran(sandbox):
    report = Project(sandbox, FILES).run(coverage=True)
    assert report.outcomes == OUTCOMES
    assert (report.coverage[A]["shop.py"], report.coverage[B]["shop.py"]) == ({3}, {6})


@pytest.mark.parametrize("exit", ["os._exit(0)", "pytest.exit('done', 0)", "raise KeyboardInterrupt"])
def test_an_early_exit_is_no_pass(sandbox, exit):
    report = Project(sandbox, FILES).run({"shop.py": f"import os, pytest\ndef price(): {exit}"}, units=[A, B])
    assert not report.complete
    assert report.outcomes[f"{A}::test_parse[a b]"] == "passed"
    assert f"{A}::TestPrice::test_price" not in report.outcomes


@pytest.mark.parametrize("dodge", ["pytest.skip()", "pytest.xfail()"])
def test_a_test_that_the_product_skips_has_not_passed(sandbox, dodge):
    report = Project(sandbox, FILES).run({"shop.py": f"import pytest\ndef tax(): {dodge}"}, units=[B])
    assert report.outcomes[f"{B}::test_tax"] == "skipped"


def test_runners_inside_tests_are_left_alone(sandbox):
    test = """
        import os, sys, unittest
        pytest_plugins = "pytester"

        def test_nested(pytester):
            pytester.makepyfile("def test_inner(): assert 0")
            pytester.runpytest().assert_outcomes(failed=1)
            pytester.runpytest_subprocess().assert_outcomes(failed=1)
            assert "runner/python" not in str([sys.path, os.environ])

        class Cases(unittest.TestCase):
            def test_subtests(self):
                for number in 0, 1:
                    with self.subTest(number):
                        assert number
        """
    report = Project(sandbox, {"test_x.py": test}).run()
    assert report.outcomes == {
        "test_x.py::test_nested": "passed",
        "test_x.py::Cases::test_subtests": "failed",
    }


def test_no_tests_differs_from_no_results(sandbox):
    assert Project(sandbox, FILES, f"python -m pytest {B} -k nothing").run().found_no_tests
    for report in Project(sandbox, FILES, "pytest --bad").run(), Project(sandbox, FILES, "/no/pytest").run():
        assert not report.complete and not report.outcomes and report.log


def test_an_unknown_command_rests_on_its_exit_status(sandbox):
    project = Project(sandbox, {"check.sh": "grep -q 1 value", "value": "0"}, "sh check.sh")
    assert project.run().outcomes == {WHOLE_COMMAND: "failed"}
    report = project.run({"value": "1"})
    assert report.outcomes == {WHOLE_COMMAND: "passed"} and report.exit_status_only
