"""Makes the tree's code the only copy that Python can import, and byte-compiles it."""

import importlib.util
import os
import py_compile
import shutil
import struct
import sys
import sysconfig
import time

GENERATED = (".so", "_version.py", "version.py")
NOT_WORTH_COMPILING = ("tests", "__pycache__", "node_modules")


def prepare(tree, importables):
    # The working folder is on the path only for this script.
    path = [os.path.realpath(entry) for entry in sys.path if entry]
    sys.path[:] = [entry for entry in sys.path if entry]
    outside = [entry for entry in path if holds_copies(entry, tree)]
    for root, name in importables:
        source = os.path.join(tree, root, name)
        for entry in outside:
            remove_copy(os.path.join(entry, name), source)
        for file in python_files(source):
            compile_checked(file)
    add_to_path(sorted({os.path.normpath(os.path.join(tree, root)) for root, _ in importables} - set(path)))
    warm_runners()
    if sys.version_info < (3, 7):
        # Byte-code is checked by size and whole seconds, so no edit may fall into this second.
        time.sleep(1)


def holds_copies(entry, tree):
    """A virtual environment may lie inside the tree; the standard library is never a copy."""
    if os.path.basename(entry) in ("site-packages", "dist-packages"):
        return True
    standard = os.path.realpath(os.path.dirname(os.__file__))
    return not (entry + "/").startswith((tree + "/", standard + "/"))


def remove_copy(copy, source):
    if not os.path.exists(copy) or os.path.realpath(copy) == os.path.realpath(source):
        return
    if os.path.islink(copy) or not os.path.isdir(copy):
        os.remove(copy)
        return
    for folder, _, names in os.walk(copy):
        for name in names:
            # What the build made exists only in the copy.
            home = os.path.join(source, os.path.relpath(folder, copy))
            if (
                name.endswith(GENERATED)
                and os.path.isdir(home)
                and not os.path.lexists(os.path.join(home, name))
            ):
                shutil.copy2(os.path.join(folder, name), home)
    shutil.rmtree(copy)


def add_to_path(folders):
    if folders:
        import site

        folder = next(filter(os.path.isdir, site.getsitepackages()), sysconfig.get_path("purelib"))
        os.makedirs(folder, exist_ok=True)
        with open(os.path.join(folder, "workup-tree.pth"), "ab") as file:
            file.write(b"".join(os.fsencode(line) + b"\n" for line in folders))


def python_files(source):
    if os.path.isfile(source):
        yield source
    for folder, folders, names in os.walk(source):
        folders[:] = [name for name in folders if name not in NOT_WORTH_COMPILING]
        yield from (os.path.join(folder, name) for name in names if name.endswith(".py"))


def compile_checked(file):
    """New byte-code holds its source's hash, which Python checks on each import."""
    checked = {}
    if sys.version_info >= (3, 7):
        checked["invalidation_mode"] = py_compile.PycInvalidationMode.CHECKED_HASH
    try:
        if not is_compiled(file):
            py_compile.compile(file, doraise=True, **checked)
    except (OSError, py_compile.PyCompileError):
        pass


def is_compiled(file):
    """False as well for the kind of byte-code that Python never checks against its source."""
    cached = importlib.util.cache_from_source(file)
    if not os.path.exists(cached):
        return False
    status = os.stat(file)
    flags = b"\0\0\0\0" if sys.version_info >= (3, 7) else b""
    stamp = struct.pack("<II", int(status.st_mtime) & 0xFFFFFFFF, status.st_size & 0xFFFFFFFF)
    with open(cached, "rb") as stream:
        return stream.read(16).startswith(importlib.util.MAGIC_NUMBER + flags + stamp)


def warm_runners():
    """Many images ship no byte-code, not even for the standard library."""
    sys.dont_write_bytecode = False
    for name in ("unittest.mock", "pdb", "json", "pytest"):
        try:
            importlib.import_module(name)
        except Exception:
            continue
