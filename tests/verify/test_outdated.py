"""Which broken tests the issue has outdated, from the texts alone."""

import pytest

from workup.verify.assertions import Witness
from workup.verify.outdated import declared, implied, lifts_limit


def failed(call, found, expected):
    line = f"assert {call} == {expected}"
    return Witness(
        "t.py::test_case", f"def test_case():\n    {line}", f">   {line}\nE   assert {found} == {expected}"
    )


SLUG = failed("slug('One Two')", "'one_two'", "'one-two'"), failed("slug('a b c')", "'a-b-c'", "'a_b_c'")
OLD, NEW = (
    "The value of {0} is not a field of the form",
    "The value of {0} refers to '{1}', which is not a field of the form",
)


@pytest.mark.parametrize(
    ("issue", "broken", "fixed"),
    [
        ("Slugs should use underscores instead of hyphens.", *SLUG),
        ("Change the separator of slugs to an underscore.", *SLUG),
        ("Halves go up.", failed("rounded(2.5)", "3", "2"), failed("rounded(2.5)", "2", "3")),
        (
            "rounded(0.5) gives 0 but we need 1.",
            failed("rounded(0.5)", "1", "0"),
            failed("rounded(2.5)", "2", "3"),
        ),
        (
            "rounded takes halves up. The existing tests assert the old behaviour.",
            failed("rounded(0.5)", "1", "0"),
            failed("rounded(2.5)", "2", "3"),
        ),
        (
            f"Before: {OLD.format('order[0]')}\nAfter: {NEW.format('order[0]', 'age')}",
            failed("check(a)", repr(NEW.format("order[1]", "name")), repr(OLD.format("order[1]"))),
            failed("check(b)", "False", "True"),
        ),
    ],
)
def test_a_ground(issue, broken, fixed):
    assert implied(issue, broken, [fixed])


@pytest.mark.parametrize(
    ("issue", "broken", "fixed"),
    [
        ("Slugs look odd.", *SLUG),
        ("Slugs should use underscores instead of hyphens. test_case must keep passing.", *SLUG),
        ("Slugs should use underscores instead of hyphens.", failed("shout('a')", "'a'", "'A'"), SLUG[1]),
        (
            "Change leap years to be right.",
            failed("leap(2000)", "False", "True"),
            failed("leap(1900)", "True", "False"),
        ),
        (
            "label(1) should give '1 item' instead of '1 items'.",
            failed("label(2)", "'2 item'", "'2 items'"),
            failed("label(1)", "'1 items'", "'1 item'"),
        ),
        (
            "A new user is 'inactive' but should be 'active'.",
            failed("state('banned')", "'active'", "'inactive'"),
            failed("state('new')", "'inactive'", "'active'"),
        ),
        (
            "Change slug. Old tests need updating.",
            Witness(
                "t.py::test_case", "assert slug('')", ">   assert slug('')\nE   IndexError: out of range"
            ),
            SLUG[1],
        ),
    ],
)
def test_no_ground(issue, broken, fixed):
    assert not implied(issue, broken, [fixed])


@pytest.mark.parametrize(
    ("issue", "stale"),
    [
        ("test_update pins the old behaviour.", True),
        ("`test_update` will fail and can be removed.", True),
        ("Please update the existing test `tests/t.py::Case::test_update`.", True),
        ("test_update in tests/t.py needs to be updated.", True),
        ("test_update, which asserts the old behaviour, has to go.", True),
        ("test_insert and test_update are outdated.", True),
        ("remove() raises IndexError on the last item, which test_update does not cover.", False),
        ("Like test_update, but calling update() with a list gives the wrong count.", False),
        ("Users can no longer remove items; test_update shows how the old API is called.", False),
        ("When I change a row as test_update does, the count is wrong.", False),
        ("Do not change test_update.", False),
        ("test_update must still pass after the change.", False),
        ("test_update fails since the change.", False),
        ("See test_update.", False),
        ("test_update_all is outdated.", False),
    ],
)
def test_the_issue_names_the_test(issue, stale):
    assert bool(declared(issue, "tests/t.py::Case::test_update[1]")) == stale


@pytest.mark.parametrize(
    "failure",
    [
        "AssertionError: 'a' != 'b'\n- a\n+ b",
        "Expected: 'a'\nReceived: 'b'",
        "assertion failed\n  left: `'a'`,\n right: `'b'`",
        "x_test.go:9: Slug() = 'a', want 'b'",
        "expected:<'a'> but was:<'b'>",
        "AssertionError: '[40 chars]a' != '[40 chars]b'\n- 'a'\n?  ^\n\n+ 'b'",
    ],
)
def test_both_values_are_read_from_each_runners_text(failure):
    assert Witness("", "", failure).sides == ("'a'", "'b'")


@pytest.mark.parametrize(
    ("issue", "error", "lifted"),
    [
        ("area() should handle arcs.", "NotImplementedError", True),
        ("area() should handle arcs.", "ValueError", False),
        ("length() should handle arcs.", "NotImplementedError", False),
    ],
)
def test_a_test_that_records_a_missing_feature(issue, error, lifted):
    broken = Witness("test_arc", f"with raises({error}):\n    area(arc)", f"Failed: DID NOT RAISE {error}")
    assert bool(lifts_limit(issue, broken)) == lifted
