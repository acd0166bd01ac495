"""Applying a patch to a snapshot, in memory."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from workup.core.files import EXECUTABLE, REGULAR, SYMLINK, Change, File
from workup.repo.binary import apply_binary
from workup.repo.git import SUBMODULE
from workup.repo.pack import has_id
from workup.repo.parse import parse_patch
from workup.repo.patch import FilePatch, PatchError
from workup.repo.paths import leads_outside, parents, path_problem
from workup.repo.text import apply_hunks

__all__ = ["Applied", "PatchError", "Tree", "apply_patch", "check_change"]


class Tree(Protocol):
    """What applying needs of a Snapshot."""

    @property
    def paths(self) -> Sequence[str]: ...

    def file(self, path: str) -> File | None: ...


@dataclass(frozen=True, slots=True)
class Applied:
    change: Change
    """Only the files that now differ. Never empty."""
    notes: tuple[str, ...] = ()
    """What was mended or dropped."""


def apply_patch(snapshot: Tree, patch: bytes, *, exact: bool = False) -> Applied:
    """All of the patch or PatchError. With `exact`, a hunk may move but its context may not drift."""
    sections = parse_patch(patch)
    if not sections:
        raise PatchError("the patch is not a unified diff" if patch.strip() else "the patch is empty")
    draft = _Draft(snapshot, exact)
    for section in sections:
        draft.apply(section)
    change = {path: file for path, file in sorted(draft.files.items()) if file != snapshot.file(path)}
    if not change:
        raise PatchError("; ".join(["the patch changes nothing", *draft.notes[:3]]))
    check_change(snapshot, change)
    return Applied(change, tuple(draft.notes))


def check_change(snapshot: Tree, change: Change) -> None:
    """PatchError unless the change leaves a tree that can be written out safely."""
    draft = _Draft(snapshot, files=dict(change))
    for path, file in change.items():
        _check_name(path)
        if file is None:
            continue
        draft.check_parents(path)
        # "0" is the character after "/", so these are the paths inside.
        inside = snapshot.paths[
            bisect_left(snapshot.paths, f"{path}/") : bisect_left(snapshot.paths, f"{path}0")
        ]
        if any(map(draft.file, inside)):
            raise PatchError(f"{path} is a folder")
        if file.mode == SYMLINK and (not file.content or leads_outside(path, file.content)):
            raise PatchError(f"{path} would be a link that leads outside the repository")


@dataclass
class _Draft:
    """The tree as the sections so far have left it."""

    base: Tree
    exact: bool = False
    files: dict[str, File | None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def file(self, path: str) -> File | None:
        return self.files[path] if path in self.files else self.base.file(path)

    def check_parents(self, path: str) -> None:
        for parent in parents(path):
            if file := self.file(parent):
                raise PatchError(
                    f"{path} is beyond the {'link' if file.mode == SYMLINK else 'file'} {parent}"
                )

    def apply(self, section: FilePatch) -> None:
        if not section.path:
            raise PatchError("a hunk names no file: put `--- a/PATH` and `+++ b/PATH` before it")
        if reason := _reason_to_drop(section):
            self.notes.append(f"{section.path}: dropped, as {reason}")
            return
        for path in filter(None, (section.old_path, section.new_path)):
            _check_name(path)
        source = self._source(section)
        target = section.new_path if section.move or not source or not section.new_path else source
        old = None
        if source:  # Git describes a copy against the original, even after changing that.
            old = (self.base.file(source) if section.move == "copy" else None) or self.file(source)
        if target and target != source and (taken := self.file(target)) and taken.content:
            raise PatchError(f"{target} already exists")
        try:
            new = self._patched(old or File(b""), section)
        except PatchError as error:
            raise PatchError(f"{source or target}: {error}") from None
        if source and section.move != "copy":
            self.files[source] = None
        if target:
            self.files[target] = new

    def _source(self, section: FilePatch) -> str | None:
        """The existing file that the section changes. None when it makes a new one."""
        old, new = section.old_path, section.new_path
        if old is None:
            return None
        # `diff -u x.orig x` and `diff -u x x.fixed` both mean the file that the tree has.
        for name in (old,) if section.move or not new else sorted((new, old), key=len):
            if self.file(name):
                return name
        self.check_parents(old)
        if new and not section.move and section.hunks:
            if not any(hunk.old for hunk in section.hunks) and not section.hunks[0].start:
                return None
            unprefixed = new[2:] if new.startswith(("a/", "b/")) else new
            near = [
                path for path in self.base.paths if f"/{path}".endswith(f"/{unprefixed}") and self.file(path)
            ]
            near = [unprefixed] if unprefixed in near else near
            if len(near) == 1 and not self.exact:
                self.notes.append(f"{new}: taken to mean {near[0]}")
                return near[0]
        raise PatchError(f"{old} does not exist")

    def _patched(self, old: File, section: FilePatch) -> File:
        if section.binary:
            if section.old_id.strip("0") and not has_id(old.content, section.old_id):
                raise PatchError("the binary patch is for another version of the file")
            content = apply_binary(old.content, section.binary)
        elif section.hunks:
            content, notes = apply_hunks(old.content, section.hunks, exact=self.exact)
            self.notes += [f"{section.path}: {note}" for note in notes]
        else:
            content = old.content
        if section.new_path is None and section.hunks and content:
            raise PatchError("the patch deletes it, but it has lines that the patch does not show")
        if section.mode in (None, SYMLINK):
            return File(content, section.mode or old.mode)
        return File(content, EXECUTABLE if (section.mode or 0) & 0o100 else REGULAR)


def _check_name(path: str) -> None:
    if problem := path_problem(path):
        raise PatchError(f"{path[:200]!r} {problem}")


def _reason_to_drop(section: FilePatch) -> str:
    if section.binary and section.binary.kind == "missing":
        return "its section only says that binary files differ"
    changed = section.added + section.removed
    if section.mode == SUBMODULE or (
        changed and all(line.startswith(b"Subproject commit ") for line in changed)
    ):
        return "it is a submodule's commit"
    return ""
