"""One patch against one task's hidden tests, in one sandbox."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from shlex import join, quote

from workup.benchmarks.eval_script import EvalScript
from workup.core.files import File
from workup.sandbox.protocol import SCRATCH, Command, Execution, Sandbox

CHORE_SECONDS = 300
_PATCH, _SCRIPT, _SURVEY = f"{SCRATCH}/patch.diff", f"{SCRATCH}/eval.sh", f"{SCRATCH}/survey"
_TREE_WAS_RESET = b"workup: the reset changed the tree"
_MARKER = b">>>>> "


@dataclass(frozen=True, slots=True)
class Trial:
    patch: bytes
    install: bool
    """Run the script's install even if the project is already installed in place."""
    without: tuple[str, ...] = ()
    """Files that are put back as they were once the patch is applied."""

    @property
    def writes_markers(self) -> bool:
        """The official script prints the patch, so the harness takes any marker in it for its own."""
        return _MARKER in self.patch


@dataclass(frozen=True, slots=True)
class Survey:
    """What the trials of a task share."""

    trees: Sequence[str | None] = ()
    """For each patch, the id of the tree that it gives. None if that takes the harness's fallbacks."""
    activation: str = ""
    worth_preparing: bool = False


def survey(sandbox: Sandbox, script: EvalScript, patches: Sequence[bytes]) -> Survey:
    """Runs no patched code and leaves nothing behind, so the sandbox is still fresh."""
    names = [f"{number}.diff" for number in range(len(patches))]
    given = {f"{_SURVEY}/{name}": File(patch) for name, patch in zip(names, patches, strict=True)}
    listing = sandbox.run(Command(_guest("trees.sh", _SURVEY), CHORE_SECONDS, given))
    found = dict(line.partition(" ")[::2] for line in listing.output.decode(errors="replace").splitlines())
    trees = [found.get(name) for name in names]
    if script.understood:
        shown = sandbox.run(Command(f"bash -c {quote(script.survey())}", CHORE_SECONDS))
        if shown.exit_status in (0, 10) and not shown.exceeded:
            return Survey(trees, shown.output.decode(errors="surrogateescape"), shown.exit_status == 10)
    return Survey(trees)


def run_trial(
    sandbox: Sandbox, script: EvalScript, trial: Trial, activation: str, timeout: float
) -> tuple[Execution, Execution | None]:
    """The applying of the patch and, if that worked, the run of the eval script."""
    apply = _guest("apply.sh", _PATCH)
    if trial.without:
        paths, kept = join(f"./{path}" for path in trial.without), f"{SCRATCH}/kept"
        keep = f"mkdir {kept}; cp -a --parents {paths} {kept} 2>/dev/null"
        apply = f"{keep}; {apply} && rm -rf {paths} && cp -a {kept}/. ."
    applying = sandbox.run(Command(apply, CHORE_SECONDS, {_PATCH: File(trial.patch)}))
    if applying.exit_status or applying.exceeded:
        return applying, None
    install = trial.install or _TREE_WAS_RESET in applying.output
    text = script.official if trial.writes_markers else script.render(install=install, activation=activation)
    content = File(text.encode(errors="surrogateescape"))
    return applying, sandbox.run(Command(f"/bin/bash {_SCRIPT}", timeout, {_SCRIPT: content}))


def _guest(name: str, argument: str) -> str:
    return join(["sh", "-c", files(__package__).joinpath("guest", name).read_text(), name, argument])
