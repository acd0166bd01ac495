"""Git's binary patches: deflated bytes in lines of base 85, either the whole file or a delta."""

import zlib
from base64 import b85decode, b85encode
from collections.abc import Iterator
from itertools import islice
from string import ascii_lowercase, ascii_uppercase

from workup.repo.patch import Binary, PatchError

MAX_BINARY_BYTES = 64 * 2**20
_LENGTHS = (ascii_uppercase + ascii_lowercase).encode()  # A line's first letter: 1 to 52 bytes.


def write_literal(content: bytes) -> bytes:
    deflated = zlib.compress(content)
    chunks = (deflated[at : at + len(_LENGTHS)] for at in range(0, len(deflated), len(_LENGTHS)))
    lines = (b"%c%s\n" % (_LENGTHS[len(chunk) - 1], b85encode(chunk, pad=True)) for chunk in chunks)
    return b"literal %d\n%s\n" % (len(content), b"".join(lines))


def apply_binary(old: bytes, binary: Binary) -> bytes:
    try:
        deflated = b"".join(b85decode(line[1:])[: _LENGTHS.index(line[0]) + 1] for line in binary.lines)
        inflater = zlib.decompressobj()
        data = inflater.decompress(deflated, MAX_BINARY_BYTES)
        if not inflater.eof:
            raise ValueError("no end")
        return data if binary.kind == "literal" else _apply_delta(old, iter(data))
    except (ValueError, StopIteration, zlib.error) as error:
        raise PatchError(f"the binary patch is damaged, or over {MAX_BINARY_BYTES >> 20} MiB") from error


def _apply_delta(old: bytes, delta: Iterator[int]) -> bytes:
    old_size, new_size = _read_size(delta), _read_size(delta)
    if old_size != len(old) or new_size > MAX_BINARY_BYTES:
        raise ValueError("wrong size")
    new = bytearray()
    for code in delta:
        if code & 0x80:  # Copy. The low bits say which bytes of the offset and the length follow.
            fields = bytes([next(delta) if code >> bit & 1 else 0 for bit in range(7)])
            offset, length = int.from_bytes(fields[:4], "little"), int.from_bytes(fields[4:], "little")
            new += old[offset : offset + (length or 0x10000)]
        else:
            new += bytes(islice(delta, code))
        if len(new) > new_size:
            break
    if len(new) != new_size:
        raise ValueError("wrong size")
    return bytes(new)


def _read_size(delta: Iterator[int]) -> int:
    size = 0
    for shift in range(0, 64, 7):
        byte = next(delta)
        size |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return size
