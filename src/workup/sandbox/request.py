"""Packs a command, with its files, into the one archive that `guest/serve.sh` reads."""

import io
import os
import posixpath
import re
import tarfile
from collections.abc import Iterator, Mapping
from shlex import quote

from workup.core.errors import InputError
from workup.core.files import SYMLINK, Change, File
from workup.sandbox.protocol import ROOT, SCRATCH, Command

CONTROL = "/dev/.workup"
"""In memory, so that neither a full disk nor a committed image meets what passes through it."""
NOT_WRITTEN = 125
"""The exit status of a command that never ran because its files could not be written."""


def pack(command: Command, activate: str, env: Mapping[str, str]) -> bytes:
    exports = [f"export {_variable(name)}={quote(value)}" for name, value in {**env, **command.env}.items()]
    run = [
        # Short of memory, the kernel is to kill this and not the guest.
        "{ echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null",
        f"mkdir -p {ROOT} {SCRATCH} && cd {ROOT} || exit {NOT_WRITTEN}",
        *(f"{step} || exit {NOT_WRITTEN}" for step in _write(command.files)),
        activate,
        *exports,
        f"cd {ROOT}",
        command.script,
    ]
    collect = [f"cd {ROOT}", "IFS='\n'", *map(_collect, command.collect)]
    files = {posixpath.join(ROOT, path)[1:]: file for path, file in command.files.items() if file}
    parts = {"run": _script(run), "collect": _script(collect), "files": _tar(files)}
    return _tar({name: File(content) for name, content in parts.items()})


def _write(change: Change) -> Iterator[str]:
    stale = []
    for path in change:
        folder, name = posixpath.split(posixpath.join(ROOT, path))
        stale.append(quote(f"{folder}/{name}"))
        if name.endswith(".py"):
            # Python checks byte-code by size and whole seconds, so it can miss a quick edit.
            stale.append(quote(f"{folder}/__pycache__/{name[:-2]}") + "*.pyc")
    for start in range(0, len(stale), 200):
        # A path under what is still a file cannot be removed; tar reports whatever really is in the way.
        yield f"rm -rf {' '.join(stale[start : start + 200])} 2>/dev/null; :"
    if any(change.values()):
        yield f"tar -xmf {CONTROL}/job/files -C /"


def _collect(glob: str) -> str:
    if "**" not in glob:
        return f"glob={quote(glob)}; say_files $glob"
    top = posixpath.dirname(re.split(r"[*?\[]", glob)[0])
    globs = {glob.replace("**/", middle) for middle in ("", "*/")}
    tests = " -o ".join(f"-path {quote(('' if top else './') + each)}" for each in globs)
    return f"set -f; say_files $(find {quote(top or '.')} {tests}); set +f"


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise InputError(f"{name!r} cannot name an environment variable. Use letters, digits and _.")
    return name


def _script(lines: list[str]) -> bytes:
    return os.fsencode("\n".join(lines) + "\n")


def _tar(files: Mapping[str, File]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for path, file in files.items():
            member = tarfile.TarInfo(path)
            member.mode = file.mode & 0o777
            if file.mode == SYMLINK:
                member.type, member.linkname = tarfile.SYMTYPE, os.fsdecode(file.content)
            else:
                member.size = len(file.content)
            archive.addfile(member, io.BytesIO(file.content))
    return buffer.getvalue()
