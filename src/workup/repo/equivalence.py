"""Which changes are the same but for comments and layout. When in doubt, they differ."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from functools import lru_cache

from workup.core.digest import digest
from workup.core.files import SYMLINK, Change, File
from workup.repo.snapshot import Snapshot

MAX_PARSED_BYTES = 2**20

# Python files that tests read as text, where a comment may be the very point.
_SAMPLE = re.compile(r"(?:^|/)(?:data|fixtures?|test_?data|test-data|samples?|snapshots?|templates?|cases)/")
# Comments that the interpreter, a compiler, a checker or a documentation tool acts on.
_DIRECTIVE = re.compile(
    rb"#[!:]|# ?///|coding[:=]|#[ \t]{0,8}(?:noqa|nosec|pragma|pythran|(?:type|cython|distutils|mypy|pyright"
    rb"|pylint|ruff|flake8|fmt|isort|doctest) ?:)",
    re.IGNORECASE,
)
_PLAIN_F_STRING = re.compile(rb"""[fF](["'])[^"'\\\n#=]*\1""")
_FILE_NAME = "<workup.repo.equivalence>"


def equivalence_key(snapshot: Snapshot, change: Change) -> str:
    """Equal for changes that behave alike. One that does nothing has the key of the empty change."""
    parts = [snapshot.id]
    for path, file in sorted(change.items()):
        if (form := _form(path, file)) != _form(path, snapshot.file(path)):
            parts += [path, form]
    return digest(*parts)


def _form(path: str, file: File | None) -> str:
    if file is None:
        return ""
    is_code = path.endswith(".py") and file.mode != SYMLINK and not _SAMPLE.search(path)
    tree = _tree_digest(file.content) if is_code and len(file.content) <= MAX_PARSED_BYTES else None
    return digest(str(file.mode), *(("tree", tree) if tree else ("bytes", file.content)))


@lru_cache(maxsize=64)  # Every candidate is compared with the same few base files.
def _tree_digest(source: bytes) -> str | None:
    """None where this interpreter cannot parse the source, though the project's may."""
    # `catch_warnings` is not thread-safe. This filter concerns only our own parsing.
    warnings.filterwarnings("ignore", module=re.escape(_FILE_NAME))
    try:
        # Columns count bytes of UTF-8, so in any other encoding they would mislead.
        lines = source.decode("utf-8-sig").encode().splitlines(keepends=True)
        shape = list(_describe(ast.parse(source, _FILE_NAME), lines))
    except (SyntaxError, ValueError, RecursionError, MemoryError, SystemError):
        return None
    return digest("\0".join(shape), *_directives(lines))


def _describe(tree: ast.AST, lines: Sequence[bytes]) -> Iterator[str]:
    pending: list[object] = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.AST):
            yield type(node).__name__
            pending += [getattr(node, name, None) for name in node._fields]
            if isinstance(node, ast.expr | ast.stmt | ast.ExceptHandler):
                pending.append(_spelling(node, lines))
        elif isinstance(node, list):
            yield f"[{len(node)}"
            pending += node
        else:
            yield repr(node)


def _spelling(node: ast.expr | ast.stmt | ast.ExceptHandler, lines: Sequence[bytes]) -> bytes:
    """The source of whatever has one tree but several spellings, some of which older Pythons refuse."""
    match node:
        case ast.Name() | ast.Attribute() | ast.Call():
            pass
        case ast.Constant(value=str() | bytes()) if b"\\" in lines[node.lineno - 1] or _is_long(node):
            source = _source(node, lines)  # "\d" warns and r"\d" does not.
            return source if b"\\" in source else b""
        case ast.JoinedStr() if not _PLAIN_F_STRING.fullmatch(source := _source(node, lines)):
            return source
        case ast.Tuple(elts=items) if any(isinstance(item, ast.Starred) for item in items):
            return _source(node, lines)
        case ast.AnnAssign(value=ast.Tuple() as value) | ast.ExceptHandler(type=ast.Tuple() as value):
            return _source(value, lines)
        case ast.NamedExpr():
            return b"".join(lines[node.lineno - 1 : node.end_lineno]).strip()
        case ast.With() | ast.AsyncWith() if re.match(rb"(?:async\s+)?with[\s\\]*\(", _source(node, lines)):
            return b"".join(lines[node.lineno - 1 : max(node.body[0].lineno - 1, node.lineno)]).strip()
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            starts = (lines[decorator.lineno - 1].strip() for decorator in node.decorator_list)
            return b"".join(start for start in starts if not re.match(rb"@\w", start))
    return b""


def _is_long(node: ast.expr) -> bool:
    return node.end_lineno != node.lineno


def _source(node: ast.expr | ast.stmt, lines: Sequence[bytes]) -> bytes:
    *whole, last = lines[node.lineno - 1 : node.end_lineno]
    if not whole:
        return last[node.col_offset : node.end_col_offset]
    return b"".join([*whole, last[: node.end_col_offset]])[node.col_offset :]


def _directives(lines: Sequence[bytes]) -> Iterator[bytes]:
    """Each with the code that it concerns: its own line, or else the next."""
    for at, line in enumerate(lines):
        if b"#" in line and _DIRECTIVE.search(line):
            if at < 2 and re.match(rb"#!|\s*#.*coding[:=]", line):
                yield b"%d%s" % (at, line)  # These work only at the top, and CRLF breaks a shebang.
            else:
                yield b"".join(map(bytes.strip, lines[at : at + 1 + line.lstrip().startswith(b"#")]))
