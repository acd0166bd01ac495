"""Django's runner needs a little more than unittest's hooks."""

from types import ModuleType
from typing import Any

from .journal import around, journal


def instrument(module: ModuleType) -> None:
    from .for_unittest import choose, importable

    @around(module.DiscoverRunner, "build_suite")
    def build_suite(original: Any, runner: Any, labels: Any = None, *arguments: Any, **options: Any) -> Any:
        runner.parallel = 1
        if journal.added and journal.units:
            labels = [importable(unit) for unit in journal.units]
            runner.tags, runner.exclude_tags, runner.test_name_patterns = set(), set(), None
        # Choosing now spares the databases that only other tests need.
        return runner.test_suite(choose(original(runner, labels, *arguments, **options)))
