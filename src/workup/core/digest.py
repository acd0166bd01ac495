"""Keys for whatever is cached by content."""

import hashlib


def digest(*parts: str | bytes) -> str:
    """A hash that tells ("ab", "c") from ("a", "bc")."""
    total = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else part.encode(errors="surrogatepass")
        total.update(b"%d:" % len(data))
        total.update(data)
    return total.hexdigest()
