"""A small project with one bug, and edits to it."""

import difflib

PRICES = """def total(prices, discount=0):
    subtotal = sum(prices)
    return subtotal + discount


def average(prices):
    return sum(prices) / len(prices)
"""
PASSING = """from shop.prices import average, total


def test_total():
    assert total([1, 2]) == 3


def test_average():
    assert average([1, 3]) == 2
"""
FAILING = """from shop.prices import total


def test_discount():
    assert total([5, 6], discount=4) == 7
"""
UNTESTED = {"shop/__init__.py": "", "shop/prices.py": PRICES, "tests/test_prices.py": PASSING}
FILES = UNTESTED | {"tests/test_discount.py": FAILING}
ISSUE = "A discount makes `total` go up instead of down."
RIGHT, WRONG, BREAKING = (
    "subtotal - discount",
    "subtotal + 2 * discount",
    "subtotal - discount - (not discount)",
)


def reply(expression):
    return (
        "shop/prices.py\n```python\n<<<<<<< SEARCH\n    return subtotal + discount\n=======\n"
        f"    return {expression}\n>>>>>>> REPLACE\n```\n"
    )


def diff(path, before, after):
    old = f"a/{path}" if before else "/dev/null"
    return "".join(difflib.unified_diff(before.splitlines(True), after.splitlines(True), old, f"b/{path}"))


def patch(expression):
    return diff("shop/prices.py", PRICES, PRICES.replace("subtotal + discount", expression))
