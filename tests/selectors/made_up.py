"""Small patches and evidence about them."""

from workup.core.evidence import Evidence, Verdict
from workup.selectors.decide import decide
from workup.selectors.edits import read_edit
from workup.selectors.pool import Pool

ISSUE = "The median of an even number of values is wrong."
TEST_SETS = "fixed", "unfixed", "reproduced", "unreproduced", "regressions", "contradicted", "outdated"


def diff(*added, path="stats.py", line=10):
    body = "".join(f"+    {text}\n" for text in added)
    header = f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n"
    return f"{header}@@ -{line},2 +{line},{len(added) + 1} @@\n def f():\n-    pass\n{body}".encode()


def candidate(*added, verdict=Verdict.PASSED, path="stats.py", line=10, **fields):
    patch = diff(*added, path=path, line=line)
    fields = {name: frozenset(value) if name in TEST_SETS else value for name, value in fields.items()}
    return Evidence(verdict, patch=patch, group=read_edit(patch).key, **fields)


def outlier(**fields):
    """A candidate that shares nothing with any other."""
    return candidate("return unusual(way)", path="other.py", **fields)


def decision(*evidence, issue=ISSUE, **options):
    return decide(Pool(issue, evidence), **options)
