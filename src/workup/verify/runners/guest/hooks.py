"""Instruments each test runner when, and only if, something imports it."""

import importlib
import sys

INSTRUMENTS = {
    "_pytest.config": "for_pytest",
    "unittest": "for_unittest",
    "django.test.runner": "for_django",
    "sympy.testing.runtests": "for_sympy",
    "sympy.utilities.runtests": "for_sympy",
}


def install():
    sys.meta_path.insert(0, Finder())
    for name in set(INSTRUMENTS) & set(sys.modules):
        instrument(sys.modules[name])


def instrument(module):
    if module.__name__ in INSTRUMENTS:
        importlib.import_module("." + INSTRUMENTS.pop(module.__name__), __package__).instrument(module)


class Finder:
    def find_spec(self, name, path=None, target=None):
        if name not in INSTRUMENTS:
            return None
        others = (other for other in sys.meta_path if other is not self and hasattr(other, "find_spec"))
        spec = next(filter(None, (other.find_spec(name, path, target) for other in others)), None)
        if spec and spec.loader:
            spec.loader = Loader(spec.loader)
        return spec


class Loader:
    def __init__(self, real):
        self.real = real

    def __getattr__(self, name):
        return getattr(self.real, name)

    def exec_module(self, module):
        module.__loader__ = module.__spec__.loader = self.real
        self.real.exec_module(module)
        instrument(module)
