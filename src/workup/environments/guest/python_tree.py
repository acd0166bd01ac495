"""Makes the tree's code the only copy that Python can import, and byte-compiles it."""

import compileall
import contextlib
import importlib
import os
import re
import shutil
import site
import sys
import sysconfig
from pathlib import Path
from typing import List, Set, Tuple

GENERATED = (".so", "_version.py", "version.py")
NOT_WORTH_COMPILING = re.compile("/(tests|node_modules)/")


def prepare(tree: Path, importables: List[Tuple[str, str]], project: str) -> None:
    """Each importable is the folder to import it from, and its path from there."""
    search_path = [Path(entry).resolve() for entry in sys.path if Path(entry).is_dir()]
    outside = [entry for entry in search_path if may_hold_copies(entry, tree)]
    roots = set()
    for root, name in importables:
        source = tree / root / name
        if source.name.lower() == project and any((entry / source.name).is_dir() for entry in outside):
            # It is installed at the top, so the folders above it are no namespace.
            root, name = str(source.parent), source.name
        roots.add(tree / root)
        for copy in (entry / name for entry in outside):
            if copy.exists() and copy.resolve() != source.resolve() and is_copy(copy, source, project):
                remove_copy(copy, source)
        compile_all = compileall.compile_dir if source.is_dir() else compileall.compile_file
        compile_all(str(source), rx=NOT_WORTH_COMPILING, quiet=2)
    add_to_path(roots - set(search_path))
    warm_runners()


def may_hold_copies(entry: Path, tree: Path) -> bool:
    """A virtual environment may lie inside the tree. The standard library is never a copy."""
    if entry.name in ("site-packages", "dist-packages"):
        return True
    return {tree, Path(os.__file__).resolve().parent}.isdisjoint([entry, *entry.parents])


def is_copy(copy: Path, source: Path, project: str) -> bool:
    """An application's own src/redis is no reason to remove the library of that name."""
    if copy.stem.lower() == project:
        return True
    theirs, ours = ({file.relative_to(top) for file in top.glob("**/*.py")} for top in (copy, source))
    return 2 * len(theirs & ours) >= len(theirs | ours)


def remove_copy(copy: Path, source: Path) -> None:
    if copy.is_symlink() or not copy.is_dir():
        copy.unlink()
        return
    for file in copy.glob("**/*"):
        # What the build made exists only in the copy.
        home = source / file.relative_to(copy)
        if file.name.endswith(GENERATED) and home.parent.is_dir() and not os.path.lexists(str(home)):
            shutil.copy2(str(file), str(home))
    shutil.rmtree(str(copy))


def add_to_path(folders: Set[Path]) -> None:
    if folders:
        # The `site` of an old virtualenv lacks this function.
        read = site.getsitepackages() if hasattr(site, "getsitepackages") else []
        packages = Path(next(filter(os.path.isdir, read), sysconfig.get_path("purelib")))
        packages.mkdir(parents=True, exist_ok=True)
        with (packages / "workup-tree.pth").open("ab") as file:
            file.writelines(bytes(folder) + b"\n" for folder in sorted(folders))


def warm_runners() -> None:
    """Many images ship no byte-code, not even for the standard library."""
    sys.dont_write_bytecode = False
    for name in ("unittest.mock", "pdb", "json", "pytest"):
        with contextlib.suppress(Exception):
            importlib.import_module(name)
