import pytest

from tests.support.images import python_image
from tests.verify.runners.projects import Project, sandbox_of

FILES = {
    "shop.py": "def price():\n    return 1\n",
    "tests/__init__.py": "",
    "tests/test_a.py": """
        import unittest, shop

        class Prices(unittest.TestCase):
            def test_price(self): self.assertEqual(shop.price(), 1)
            def test_raises(self): {}["größe"]
            @unittest.skip("later")
            def test_skipped(self): pass
            @unittest.expectedFailure
            def test_expected(self): self.fail()
            def test_subtests(self):
                for number in 0, 1:
                    with self.subTest(number=number):
                        self.assertTrue(number)
        """,
    "tests/test_b.py": """
        import unittest

        class Broken(unittest.TestCase):
            @classmethod
            def setUpClass(cls): raise OSError("no database")
            def test_one(self): pass
            def test_two(self): pass

        class Nested(unittest.TestCase):
            def test_nested(self):
                suite = unittest.TestSuite([unittest.FunctionTestCase(self.fail)])
                self.assertFalse(unittest.TextTestRunner().run(suite).wasSuccessful())
        """,
    "tests/test_c.py": "import unittest\nsyntax error",
}
OUTCOMES = {
    "tests.test_a.Prices.test_price": "passed",
    "tests.test_a.Prices.test_raises": "failed",
    "tests.test_a.Prices.test_skipped": "skipped",
    "tests.test_a.Prices.test_expected": "skipped",
    "tests.test_a.Prices.test_subtests": "failed",
    "tests.test_b.Broken.test_one": "error",
    "tests.test_b.Broken.test_two": "error",
    "tests.test_b.Nested.test_nested": "passed",
    "tests/test_c.py": "error",
}
A, B, C = "tests/test_a.py", "tests/test_b.py", "tests/test_c.py"


@pytest.fixture(scope="module", params=["3.6", "newest"])
def sandbox(request):
    with sandbox_of(python_image(request.param)) as sandbox:
        yield sandbox


@pytest.mark.parametrize("test", [None, "python -m unittest -f tests.test_a tests/test_b.py tests.test_c"])
def test_outcomes_and_coverage(sandbox, test):
    project = Project(sandbox, FILES, test)
    report = project.run(coverage=True)
    assert project.runner.name == "unittest" and project.runner.units == (A, B, C)
    assert report.outcomes == OUTCOMES and report.complete
    assert "number=0" in report.failures["tests.test_a.Prices.test_subtests"]
    assert report.coverage[A]["shop.py"] == {1} and "shop.py" not in report.coverage[B]


def test_order_narrowing_and_stopping_early(sandbox):
    project = Project(sandbox, FILES)
    tolerated = frozenset(id for id in OUTCOMES if "Broken" in id)
    report = project.run(units=[B, A], stop_early=True, tolerated=tolerated)
    assert [id.rpartition(".test_")[2] for id in report.outcomes] == [
        "one",
        "two",
        "nested",
        "expected",
        "price",
        "raises",
    ]
    assert report.complete
    assert project.run(units=[A], tests=["tests.test_a.Prices.test_price"]).outcomes.keys() == {
        "tests.test_a.Prices.test_price"
    }


def test_added_tests_may_be_written_for_pytest(sandbox):
    text = """
        def test_a(): assert 0

        class TestB:
            def setup_method(self): self.x = 1
            def test_b(self): assert self.x
        """
    report = Project(sandbox, FILES).run(
        {"more/test_issue-1.py": text}, units=["more/test_issue-1.py"], added=True
    )
    assert report.outcomes == {"test_issue-1.test_a": "failed", "test_issue-1.TestB.test_b": "passed"}


def test_an_early_exit_is_no_pass(sandbox):
    report = Project(sandbox, FILES).run({"shop.py": "import os\ndef price(): os._exit(0)"}, units=[A])
    assert not report.complete and "tests.test_a.Prices.test_price" not in report.outcomes
