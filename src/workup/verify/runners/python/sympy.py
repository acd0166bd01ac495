"""sympy's own runner."""

import posixpath
from fnmatch import fnmatchcase

from workup.repo.snapshot import Snapshot
from workup.verify.runners.line import Call
from workup.verify.runners.paths import matches
from workup.verify.runners.python.base import PythonRunner

_VALUED = {"-k", "--tb", "--seed", "-t", "--types", "--timeout", "--split", "--rerun"}


class Sympy(PythonRunner):
    name = "sympy"
    style = (
        "Write plain functions whose names start with test_, with assert statements. Do not import pytest."
    )

    @staticmethod
    def recognises(call: Call, snapshot: Snapshot) -> bool:
        is_inline = "sympy" in call.program.text and "test(" in call.program.text
        return is_inline or (call.path(call.program.text) == "bin/test" and "sympy/__init__.py" in snapshot)

    @classmethod
    def detect(cls, snapshot: Snapshot) -> str | None:
        # Source releases have no bin/test. The runner moved in sympy 1.6.
        for package in ("testing", "utilities"):
            if f"sympy/{package}/runtests.py" in snapshot:
                code = "raise SystemExit(not test(subprocess=False, seed=0))"
                return f"python3 -c 'from sympy.{package}.runtests import test; {code}'"
        return None

    def is_test_file(self, path: str) -> bool:
        return matches(path, ("test_*.py",)) and (path.startswith("sympy/") or path not in self.snapshot)

    def in_command(self, unit: str) -> bool:
        named = self.call.positionals(_VALUED) if self.call else []
        is_named = any(
            word in unit or fnmatchcase(posixpath.basename(unit), word) or "$" in word for word in named
        )
        return "/rubi_tests/" not in unit and (is_named or not named)

    def is_setup(self, path: str) -> bool:
        return path in ("bin/test", "bin/get_sympy.py") or super().is_setup(path)
