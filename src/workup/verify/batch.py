"""Runs several reproductions in one process, since starting the runner costs more than they do."""

import posixpath
from collections.abc import Sequence

from workup.verify.bench import Bench
from workup.verify.reproductions import Reproducer
from workup.verify.runners.protocol import Report, Selection
from workup.verify.threads import Once
from workup.verify.trials import Tree, Trial


class Batcher:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._members: Once[list[Reproducer]] = Once()

    def run(self, reproducers: Sequence[Reproducer], tree: Tree) -> None:
        """Run each on the tree, unless it has run there."""
        due = tuple(known for known in reproducers if known.new_module and not known.has_run_on(tree))
        members = self._members.get(due, lambda: self._compatible(due)) if len(due) > 2 else []
        for known, trial in zip(members, self._together(members, tree), strict=False):
            known.run_on(tree, trial)
        for known in reproducers:
            known.run_on(tree)

    def _compatible(self, reproducers: Sequence[Reproducer]) -> list[Reproducer]:
        """Those that do on the base tree, among the others, just what they did alone."""
        trials = zip(reproducers, self._together(reproducers, Tree()), strict=False)
        return [known for known, trial in trials if known.agrees_with(trial.report)]

    def _together(self, members: Sequence[Reproducer], tree: Tree) -> list[Trial]:
        """Each one's part of the run, under its own ids. Nothing if the run did not end well."""
        if not members:
            return []
        # They may all have the same path.
        aliases = {f"{known.new_module[:-3]}_{at}_test.py": known for at, known in enumerate(members)}
        files = {alias: known.change[known.new_module] for alias, known in aliases.items()}
        selection = Selection(list(aliases), added=True)
        trial = self._bench.trials.run(tree.plus(files), selection, max(known.limit for known in members))
        parts = (_part(trial.report, alias, known.new_module) for alias, known in aliases.items())
        return [] if trial.problem else [Trial(part, trial.seconds / len(members)) for part in parts]


def _part(report: Report, alias: str, path: str) -> Report:
    stems = [posixpath.basename(name).removesuffix(".py") for name in (alias, path)]
    ids = {test: test.replace(stems[0], stems[1]) for test, unit in report.units.items() if unit == alias}
    return Report(
        outcomes={own: report.outcomes[test] for test, own in ids.items()},
        failures={own: report.failures[test] for test, own in ids.items() if test in report.failures},
        units=dict.fromkeys(ids.values(), path),
        complete=True,
    )
