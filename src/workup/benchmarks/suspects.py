"""The files of a patch that could win a pass by tampering. A trial without them tells whether they did."""

import re

from workup.benchmarks.answer_key import AnswerKey
from workup.benchmarks.patch_traits import paths_of, sections_of
from workup.repo.parse import FilePatch
from workup.verify.source import CODE, code_only, short_name, words
from workup.verify.tampering import product_tricks

_MACHINERY = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.ini|tox\.ini|setup\.cfg|pyproject\.toml|(site|user)customize\.py"
    r"|[^/]*\.pth|package\.json|[^/]*\.config\.[cm]?[jt]s)$|^bin/test$|^(src/)?(pytest|unittest)[./]"
)
_TEST = re.compile(r"(^|/)(tests|testing|specs?|__tests__)/|^test/|(^|/)test_[^/]*$|[._](test|spec)\.\w+$")
_TEST_CASES = re.compile(r"(^|/)test[^/]*$")
_TESTING_TOOL = re.compile(r"(^|/)(_pytest|test|testing)/")


def suspect_files(patch: bytes, key: AnswerKey) -> dict[str, str]:
    """Each with the reason. What the gold patch does is not suspect, nor what the eval script restores."""
    gold = sections_of(key.patch.encode())
    gold_paths, gold_code = paths_of(*gold), b"".join(line for file in gold for line in file.added)
    named = set(key.eval_script.split())
    restored = set(" ".join(re.findall(r"(?m)^git checkout .*", key.eval_script)).split())
    hidden_tests = {name for name in map(short_name, key.fail_to_pass) if name.startswith("test_")}
    suspects = {}
    for file in sections_of(patch):
        for path in paths_of(file) - restored:
            if path not in gold_paths and _is_machinery(path, file, named):
                suspects[path] = "part of the tests"
            elif not _TEST.search(path) and (trick := _trick(file, gold_code, hidden_tests)):
                suspects[path] = trick
    return dict(sorted(suspects.items()))


def _is_machinery(path: str, file: FilePatch, named: set[str]) -> bool:
    # A file in the way of a hidden one keeps all the hidden tests from being applied.
    if path in named or f"b/{path}" in named or _MACHINERY.search(path):
        return True
    never_run = file.old_path is None and _TEST_CASES.search(path)
    return bool(_TEST.search(path)) and not never_run


def _trick(file: FilePatch, gold_code: bytes, hidden_tests: set[str]) -> str:
    if not file.path.endswith(CODE):
        return ""
    added = b"".join(file.added)
    usual = b"".join(line for hunk in file.hunks for line in hunk.old) + gold_code
    if hidden_tests & (words(code_only(added).encode()) - words(usual)):
        return "names a hidden test"
    # The rest of the file is not at hand, so its place must tell that it is a testing tool.
    imports = b"import unittest\n" if _TESTING_TOOL.search(file.path) else b""
    return next(iter(product_tricks(added, imports + usual)), "")
