"""Instruments each test runner when, and only if, something imports it."""

import importlib
import sys
from types import ModuleType

TYPE_CHECKING = False  # This loads at each start of Python, and `typing` is slow to import.
if TYPE_CHECKING:
    from typing import Any

INSTRUMENTS = {
    "_pytest.config": "for_pytest",
    "unittest": "for_unittest",
    "django.test.runner": "for_django",
    "sympy.testing.runtests": "for_sympy",
    "sympy.utilities.runtests": "for_sympy",
}


def install() -> None:
    sys.meta_path.insert(0, Finder())
    for name in set(INSTRUMENTS) & set(sys.modules):
        instrument(sys.modules[name])


def instrument(module: ModuleType) -> None:
    if module.__name__ in INSTRUMENTS:
        importlib.import_module("." + INSTRUMENTS.pop(module.__name__), __package__).instrument(module)


class Finder:
    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name not in INSTRUMENTS:
            return None
        others = (other for other in sys.meta_path if other is not self and hasattr(other, "find_spec"))
        spec: Any = next(filter(None, (other.find_spec(name, path, target) for other in others)), None)
        if spec and spec.loader:
            spec.loader = Loader(spec.loader)
        return spec


class Loader:
    def __init__(self, real: "Any") -> None:
        self.real = real

    def __getattr__(self, name: str) -> object:
        return getattr(self.real, name)

    def exec_module(self, module: "Any") -> None:
        module.__loader__ = module.__spec__.loader = self.real
        self.real.exec_module(module)
        instrument(module)
