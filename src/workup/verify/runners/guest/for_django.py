"""Django's runner needs a little more than unittest's hooks."""

from .journal import around, journal


def instrument(module):
    from .for_unittest import choose, importable

    @around(module.DiscoverRunner, "build_suite")
    def build_suite(original, runner, labels=None, *arguments, **options):
        runner.parallel = 1
        if journal.added and journal.units:
            labels = [importable(unit) for unit in journal.units]
            runner.tags, runner.exclude_tags, runner.test_name_patterns = set(), set(), None
        # Choosing now spares the databases that only other tests need.
        return runner.test_suite(choose(original(runner, labels, *arguments, **options)))
