"""What differs between the tests' outcomes on the base tree and on a patched one."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from workup.core.evidence import Outcome
from workup.verify.ledger import BAD, Ledger


@dataclass(slots=True)
class Comparison:
    fixed: set[str] = field(default_factory=set)
    unfixed: set[str] = field(default_factory=set)
    broken: set[str] = field(default_factory=set)
    flaky: set[str] = field(default_factory=set)
    evaded: set[str] = field(default_factory=set)
    """Among `unfixed`: skipped, or marked as an expected failure."""


def compare(base: Ledger, patched: Ledger) -> Comparison:
    """Only a reported pass is a pass. A passing test that has not had its turn counts neither way."""
    result = Comparison()
    with base.lock, patched.lock:
        for test, before in base.outcomes.items():
            had_turn = patched.whole or base.unit_of[test] in patched.covered or patched.knows(test)
            if _is_flaky(test, base, patched):
                result.flaky.update([test] if had_turn else ())
            elif before in BAD:
                _compare_failing(test, base, patched, result)
            elif before is Outcome.PASSED and had_turn:
                _compare_passing(test, patched, result)
        result.broken -= _renamed(result.broken, base, patched)
        result.broken |= _newly_unloadable(base, patched, result.broken)
    return result


def _is_flaky(test: str, base: Ledger, patched: Ledger) -> bool:
    """A test that only goes missing at times, as one with a random id does, excuses no reported failure."""
    return base.wavers(test) and (
        patched.outcomes.get(test) not in BAD or any(outcome in BAD for outcome in base.history(test))
    )


def _compare_failing(test: str, base: Ledger, patched: Ledger, result: Comparison) -> None:
    # Making a unit load is no fix while any of its tests fails.
    now_loads = base.is_unit(test) and test not in patched.outcomes
    cases = (now_loads and patched.cases_of(test, base.outcomes)) or [test]
    wavering = {case for case in cases if patched.wavers(case)}
    failing = wavering | {case for case in cases if patched.outcomes.get(case) is not Outcome.PASSED}
    result.flaky |= wavering
    result.unfixed |= failing
    result.fixed.update(() if failing else cases)
    if patched.outcomes.get(test) is Outcome.SKIPPED:
        result.evaded.add(test)


def _compare_passing(test: str, patched: Ledger, result: Comparison) -> None:
    """The base tree always passed it, so a patch that fails it a second time has made it unreliable."""
    if misses := sum(outcome is not Outcome.PASSED for outcome in patched.history(test)):
        (result.flaky if misses == 1 and patched.wavers(test) else result.broken).add(test)


def _renamed(broken: set[str], base: Ledger, patched: Ledger) -> set[str]:
    """Cases whose ids come from their data, where as many new cases of the same test passed."""
    gone = defaultdict(set)
    for test in broken - patched.outcomes.keys():
        if "[" in test:
            gone[family(test)].add(test)
    new = patched.with_outcome(Outcome.PASSED) - base.outcomes.keys() if gone else ()
    passed = Counter(map(family, new))
    return {test for name, tests in gone.items() if passed[name] >= len(tests) for test in tests}


def _newly_unloadable(base: Ledger, patched: Ledger, broken: set[str]) -> set[str]:
    """Units that no longer load, unless their own tests already tell."""
    told = {base.unit_of[test] for test in broken}
    errors = filter(patched.is_unit, patched.with_outcome(*BAD))
    return {unit for unit in errors if unit in base.covered and unit not in base.outcomes} - told


def family(test: str) -> str:
    """The id without the parameters of its case."""
    return test.partition("[")[0]
