"""The first look at the base tree: can its tests run, and does one of them show the issue?"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from workup.core.errors import InputError
from workup.core.evidence import Outcome
from workup.core.settings import Settings
from workup.repo.snapshot import Snapshot
from workup.verify.ranking import Focus, Ranker
from workup.verify.runners.protocol import WHOLE_COMMAND, Runner
from workup.verify.source import short_name, test_source, words
from workup.verify.suite import QUICK_SECONDS, Suite
from workup.verify.trials import Trial

SMALL_SUITE = 400
"""Up to this many tests, the whole suite is tried at once."""
NAMED_SUITE = 1500
"""The same for a command that the user chose."""
MAX_TOUCHED = 20
"""A commit that touches more test files is no pointer to one of them."""
SHOWN = 10


@dataclass(frozen=True, slots=True)
class Baseline:
    failing: Mapping[str, str]
    """The output of the failing tests that are worth showing to a model, by id."""
    shows_issue: bool
    """One of them plausibly is the issue's own failing test."""


@dataclass(frozen=True, slots=True)
class Survey:
    snapshot: Snapshot
    runner: Runner
    ranker: Ranker
    suite: Suite
    settings: Settings
    issue: str

    def take(self, suspects: Sequence[str]) -> tuple[Baseline, set[str]]:
        """Also returns the failing tests that every candidate has to run."""
        focus: Focus = dict.fromkeys(suspects, ())
        pointed = self._pointed_at()
        trials = self._run(focus, pointed)
        self._check(trials)
        base, failing = self.suite.base, self.suite.failing()
        chosen = {test for test in failing if base.unit_of.get(test) in pointed or self._names(test)}
        if not chosen:
            task = not self.issue or self.settings.test or WHOLE_COMMAND in failing
            chosen = {test for test in failing if task or self._echoes_issue(test, suspects)}
        shown = {test: base.failures.get(test, "") for test in sorted(chosen)[:SHOWN]}
        return Baseline(shown, bool(chosen)), failing if self.suite.runs_whole else chosen

    def _run(self, focus: Focus, pointed: Sequence[str]) -> list[Trial]:
        suite = self.suite
        if sum(self.ranker.sizes.values()) <= (NAMED_SUITE if self.settings.test else SMALL_SUITE):
            return [suite.run_whole()]
        # One unit goes first, so that a suite that cannot start fails quickly and with its own output.
        trials = suite.cover(pointed or suite.ranked(focus)[:1])
        if trials and all(trial.report.exit_status_only for trial in trials):
            return [suite.run_whole()] if not any(trial.problem for trial in trials) else trials
        suite.screen(focus)
        if suite.cost(suite.units) <= QUICK_SECONDS / 2:
            return [suite.run_whole()]
        if (
            not self.issue
            and not focus
            and not any(suite.base.unit_of.get(t) in pointed for t in suite.failing())
        ):
            suite.cover(suite.units)  # The failing tests are the task, and nothing tells where they are.
        return trials

    def _pointed_at(self) -> list[str]:
        """The units that the user has just changed, or that the issue names, or whose tests it names."""
        units = set(self.runner.units)
        pointed: list[str] = []
        for paths in (self.snapshot.dirty, self.snapshot.recent):
            touched = sorted({unit for path in paths if (unit := self.runner.unit_of(path)) in units})
            pointed += touched if len(touched) <= MAX_TOUCHED or paths is self.snapshot.dirty else []
        for name in sorted(set(re.findall(r"[\w./-]*(?:[Tt]est|spec)[\w./-]*\w", self.issue)))[:50]:
            pointed += holders if len(holders := self._units_named(name)) <= 3 else []
        return list(dict.fromkeys(pointed))

    def _units_named(self, name: str) -> list[str]:
        as_path = f"/{name.removesuffix('.py').replace('.', '/')}/"
        stems = {unit: f"/{unit.removesuffix('.py').replace('.', '/')}/" for unit in self.runner.units}
        by_path = [unit for unit, stem in stems.items() if stem.endswith(as_path) or as_path.endswith(stem)]
        function = name.rpartition(".")[2]
        if by_path or not re.fullmatch(r"(?:test_|[Tt]est[A-Z])\w+|\w+Tests?", function):
            return by_path if "test" not in name.strip("s") or len(name) > len("tests") else []
        return self.ranker.units_with(function)

    def _names(self, test: str) -> bool:
        return len(name := short_name(test)) > len("tests") and name in self.issue

    def _echoes_issue(self, test: str, suspects: Sequence[str]) -> bool:
        """A test that uses the suspected code, under a name that the issue uses too."""
        base = self.suite.base
        if re.search(r"ModuleNotFoundError|ConnectionError|gaierror|Errno", base.failures.get(test, "")):
            return False
        unit = self.ranker.text(base.unit_of.get(test, test))
        used = words(test_source(unit, test) or base.failures.get(test, "").encode(errors="replace"))
        product = b"\n".join(self.snapshot.read(path) for path in suspects[:3] if path in self.snapshot)
        defined = {name.decode() for name in re.findall(rb"(?:def|class|func|fn|function) (\w{3,})", product)}
        shared = used & defined & words(self.issue.encode(errors="replace"))
        # In a small suite that otherwise passes, a failing test is seldom there by chance.
        return bool(shared) if not self.suite.runs_whole else bool(shared or used & defined or not suspects)

    def _check(self, trials: Sequence[Trial]) -> None:
        """InputError unless the tests ran, or failed to in a way that a patch could mend."""
        base = self.suite.base
        output = next((trial.report.log for trial in trials if trial.report.log), "").strip()
        command = f"`{self.runner.line}`"
        ran = [test for test in base.outcomes if test != base.unit_of.get(test)]
        if ran and set(base.outcomes.values()) != {Outcome.SKIPPED}:
            return
        if ran or (trials and all(trial.report.found_no_tests for trial in trials)):
            what = "skips every test" if ran else "found no tests"
            raise InputError(
                f"{command} {what} on the base tree. Name another command with --test.\n{output}"
            )
        output = "\n".join(base.failures.values()).strip()[-3000:] or output
        missing = re.findall(r"(?:No module named|Cannot find (?:module|package)) '([\w@][^'./]*)", output)
        ours = words(f"{self.issue} {' '.join(self.snapshot.paths)}".encode(errors="replace"))
        unusable = not base.outcomes or any(trial.exit_status in (126, 127) for trial in trials)
        if unusable or (self.suite.failing() and set(missing) - ours):
            raise InputError(
                f"{command} cannot run on the base tree. Mend the environment (the setup and base_image "
                f"settings, or --image) or name another command with --test.\n{output}"
            )
