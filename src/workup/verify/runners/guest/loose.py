"""Finds tests written for another runner, as models often write reproduction tests."""

import functools
import inspect
import unittest
from typing import Any, Callable, Dict, Iterator, Tuple


def loose_tests(namespace: Dict[str, Any], cases: bool = False) -> Iterator[Tuple[str, Callable[[], object]]]:
    """A name and a callable for each test function, and each test method of a plain class."""
    for name, value in list(namespace.items()):
        if getattr(value, "__module__", None) != namespace.get("__name__"):
            continue
        if inspect.isfunction(value) and name.startswith("test") and is_plain(value, 0):
            yield name, value
        elif inspect.isclass(value):
            is_case = issubclass(value, unittest.TestCase)
            if cases if is_case else name.startswith("Test") and value.__init__ is object.__init__:
                for method, function in inspect.getmembers(value, inspect.isfunction):
                    if method.startswith("test") and is_plain(function, 1):
                        yield name + "." + method, functools.partial(call_method, value, method)


def is_plain(function: Callable[..., object], count: int) -> bool:
    """Calling it with this many arguments runs its body."""
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        return False
    try:
        inspect.signature(function, follow_wrapped=False).bind(*range(count))
    except TypeError:
        return False
    return True


def call_method(kind: type, method: str) -> None:
    if issubclass(kind, unittest.TestCase):
        unittest.TestSuite([kind(method)]).debug()
        return
    instance = kind()
    call_hook(instance, "setup_method", method)
    try:
        getattr(instance, method)()
    finally:
        call_hook(instance, "teardown_method", method)


def call_hook(instance: object, name: str, method: str) -> None:
    hook = getattr(instance, name, None)
    if hook:
        hook(*[] if is_plain(hook, 0) else [getattr(instance, method)])
