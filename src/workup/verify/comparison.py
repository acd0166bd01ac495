"""What differs between the tests' outcomes on the base tree and on a patched one."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from workup.core.evidence import Outcome
from workup.verify.ledger import BAD, Ledger
from workup.verify.runners.protocol import WHOLE_COMMAND


@dataclass(slots=True)
class Comparison:
    fixed: set[str] = field(default_factory=set)
    unfixed: set[str] = field(default_factory=set)
    broken: set[str] = field(default_factory=set)
    flaky: set[str] = field(default_factory=set)
    evaded: set[str] = field(default_factory=set)
    """Among `unfixed`: skipped, or marked as an expected failure."""


def compare(base: Ledger, patched: Ledger) -> Comparison:
    """A test counts as passed only if it reported a pass. One that has not had its turn counts neither way."""
    result = Comparison()
    with base.lock:
        for test, before in base.outcomes.items():
            unit = base.unit_of.get(test, test)
            had_turn = (
                test in patched.outcomes or test in patched.later or unit in patched.covered or patched.whole
            )
            if base.wavers(test):
                result.flaky.add(test)
            elif before in BAD:
                _compare_failing(test, base, patched, result)
            elif before is Outcome.PASSED and had_turn:
                _compare_passing(test, patched, result)
        result.broken -= _renamed(result.broken, base, patched)
        result.broken |= _newly_unloadable(base, patched, result.broken)
    return result


def _compare_failing(test: str, base: Ledger, patched: Ledger, result: Comparison) -> None:
    cases = [test]
    if test == base.unit_of.get(test) and test not in patched.outcomes:
        # The unit did not load or end before. Making it load is no fix while any of its tests fails.
        inside = (case for case, unit in patched.unit_of.items() if test in (unit, WHOLE_COMMAND))
        cases = [case for case in inside if case not in base.outcomes]
        cases = [case for case in cases if patched.outcomes.get(case) is not Outcome.SKIPPED]
        if not cases or not (patched.whole or test in patched.covered):
            cases = [test]
    wavering = {case for case in cases if patched.wavers(case)}
    failing = wavering | {case for case in cases if patched.outcomes.get(case) is not Outcome.PASSED}
    result.flaky |= wavering
    result.unfixed |= failing
    result.fixed.update(() if failing else cases)
    if patched.outcomes.get(test) is Outcome.SKIPPED:
        result.evaded.add(test)


def _compare_passing(test: str, patched: Ledger, result: Comparison) -> None:
    """The base tree always passed it, so a patch that fails it again has made it unreliable."""
    misses = sum(outcome is not Outcome.PASSED for outcome in patched.history(test))
    if misses:
        (result.flaky if misses == 1 and patched.wavers(test) else result.broken).add(test)


def _renamed(broken: set[str], base: Ledger, patched: Ledger) -> set[str]:
    """Cases whose ids come from their data, where as many new cases of the same test passed."""
    gone = defaultdict(set)
    for test in broken - patched.outcomes.keys():
        if "[" in test:
            gone[test.partition("[")[0]].add(test)
    if not gone:
        return set()
    new = patched.outcomes.keys() - base.outcomes.keys()
    passed = Counter(test.partition("[")[0] for test in new if patched.outcomes[test] is Outcome.PASSED)
    return {test for family, tests in gone.items() if passed[family] >= len(tests) for test in tests}


def _newly_unloadable(base: Ledger, patched: Ledger, broken: set[str]) -> set[str]:
    """Units that no longer load, unless their own tests already tell."""
    told = {base.unit_of.get(test) for test in broken}
    errors = (test for test in patched.with_outcome(*BAD) if test == patched.unit_of.get(test))
    return {
        unit for unit in errors if unit in base.covered and unit not in base.outcomes and unit not in told
    }
