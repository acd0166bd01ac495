"""A patch, split into the part that is judged and the parts that play no part in judging it."""

import re
from dataclasses import dataclass

from workup.core.files import Change, File
from workup.repo.apply import apply_patch, check_change
from workup.repo.equivalence import equivalence_key
from workup.repo.snapshot import Snapshot
from workup.verify.runners.protocol import Role, Runner
from workup.verify.trials import Tree, change_key

_SCRATCH = re.compile(
    r"(?:repro(?:duce|duction|ducer)?|debug|tmp|temp|scratch|verify|demo)(?:[_\-\d][^/]*)?\.(?:py|js|sh)"
    r"|[^/]*_repro\.(?:py|js|sh)|.*\.(?:orig|rej|bak)"
)


@dataclass(frozen=True, slots=True)
class Submission:
    product: Change
    """What is laid over the base tree's tests."""
    tests: Change
    """Its edits to tests, to their set-up and to the test part of mixed files."""
    group: str
    notes: tuple[str, ...]
    key: str
    """Equal only for the same bytes."""

    @property
    def tree(self) -> Tree:
        return Tree(self.product, self.group)


def split_patch(snapshot: Snapshot, runner: Runner, patch: bytes, issue: str) -> Submission:
    """PatchError if it does not apply."""
    applied = apply_patch(snapshot, patch)
    scratch = [path for path in applied.change if _is_scratch(path, applied.change, snapshot, issue)]
    product: dict[str, File | None] = {}
    tests: dict[str, File | None] = {}
    for path, file in applied.change.items():
        if path in scratch:
            continue
        judged = _judged(path, file, snapshot, runner)
        if judged != snapshot.file(path):
            product[path] = judged
        if judged != file:
            tests[path] = file
    check_change(snapshot, product)
    notes = [f"left out as scratch work: {', '.join(scratch)}"] if scratch else []
    group = equivalence_key(snapshot, product)
    return Submission(product, tests, group, (*applied.notes, *notes), change_key(applied.change))


def _judged(path: str, file: File | None, snapshot: Snapshot, runner: Runner) -> File | None:
    role = runner.role(path)
    if role is Role.PRODUCT:
        return file
    if role is not Role.MIXED:
        return snapshot.file(path)
    content = runner.restore(path, file.content if file else b"")
    if file is None:  # Deleting the file would delete its tests.
        return snapshot.file(path) if content else None
    return File(content, file.mode) if content.strip() or path in snapshot else None


def _is_scratch(path: str, change: Change, snapshot: Snapshot, issue: str) -> bool:
    """A new file with a throwaway name, which neither the issue nor any code refers to."""
    file = change[path]
    if path in snapshot or file is None:
        return False
    if not _looks_throwaway(path, file):
        return False
    if path.endswith((".orig", ".rej", ".bak")):
        return path.rpartition(".")[0] in snapshot
    stem = re.escape(path.rpartition(".")[0])
    use = re.compile(rf"(?:import|from) {stem}\b|\b{stem}\.(?:py|js|sh)\b|[\"'/]{stem}[\"':]".encode())
    others = (file.content for name, file in change.items() if file and not _looks_throwaway(name, file))
    code = (
        name for name in snapshot.paths if name.endswith((".py", ".js", ".sh", ".toml", ".json", "Makefile"))
    )
    word = path.rpartition(".")[0].encode()
    return not (
        use.search(issue.encode(errors="replace"))
        or any(map(use.search, others))
        or any(word in (text := snapshot.read(name)) and use.search(text) for name in code)
    )


def _looks_throwaway(path: str, file: File) -> bool:
    if re.fullmatch(r"test[^/]*\.py", path):  # At the top, and a script rather than a test.
        return b"print(" in file.content and (b"__main__" in file.content or b"def test" not in file.content)
    return bool(_SCRATCH.fullmatch(path))
