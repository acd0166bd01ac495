"""Python projects managed by Poetry."""

import shlex

from workup.environments.recipes.python import METADATA, Python, for_tests, with_tool


class Poetry(Python):
    name = "Poetry"
    manifests = ("poetry.lock", "poetry.toml", *METADATA)

    def applies(self) -> bool:
        return super().applies() or bool(self.pyproject["tool"]["poetry"])

    def bootstrap(self) -> str:
        return f"{super().bootstrap()}\n{with_tool('poetry')}"

    def install(self) -> str:
        poetry = self.pyproject["tool"]["poetry"]
        extras = for_tests(poetry["extras"].names + self.pyproject["project"]["optional-dependencies"].names)
        groups = for_tests(poetry["group"].names + self.pyproject["dependency-groups"].names)
        chosen = [*(f"--extras={name}" for name in extras), *(f"--with={name}" for name in groups)]
        install = shlex.join(["poetry", "install", "--no-interaction", "--no-root", "--compile", *chosen])
        # Many applications never say that they are no package; their code is found without this.
        return f"{install}\npoetry install --no-interaction --only-root || true"
