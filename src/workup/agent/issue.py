"""An issue as its readers see it. What a rendered page hides could carry orders that nobody reviewed."""

import re

# Code comes first, so that a comment inside it stays.
_CODE_OR_HIDDEN = re.compile(
    r"""( ^\ {0,3}(`{3,}+|~{3,}+)[^`\n]*+\n .*? (?:^\ {0,3}\2[`~]*+\ *+$|\Z) | `[^`\n]*+` )
    | ^\ {0,3}<!-- .*? (?:-->|\Z)
    | <!-- .*? -->
    | (?<=!\[) [^\[\]]*+ (?=\][(\[])
    | (?<=<img) \s [^<>]*+ (?=>)
    | ^\ {0,3}\[[^\[\]\n]++\]:\ ++(?:\#|<>)\ [^\n]*+
    """,
    re.DOTALL | re.MULTILINE | re.VERBOSE | re.IGNORECASE,
)
_TAG_CHARACTERS = re.compile("[\U000e0000-\U000e007f]")
_MASK = "\U000e0000"


def visible_text(issue: str) -> str:
    """Without HTML comments, alt text, link definitions that serve as comments, or Unicode tag characters."""
    closed, end, rest = _TAG_CHARACTERS.sub("", issue).rpartition("-->")
    # Within a line, a comment that never ends is just text. Masking those also keeps the search linear.
    rest = re.sub(r"(?m)^( {0,3}<!--)|<!--", lambda found: found[1] or _MASK, rest)
    shown = _CODE_OR_HIDDEN.sub(lambda found: found[1] or "", closed + end + rest)
    return shown.replace(_MASK, "<!--").strip()
