"""One reply, in any of the three forms, to one patch."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from workup.agent.replies.blocks import apply_blocks, parse_blocks
from workup.agent.replies.draft import Draft, EditError, reply_lines
from workup.agent.replies.markdown import fenced_blocks
from workup.agent.replies.rewrites import Target, apply_rewrites
from workup.core.chat import Completion
from workup.core.files import Change
from workup.repo.apply import PatchError, apply_patch
from workup.repo.diff import write_patch
from workup.repo.snapshot import Snapshot

MAX_REPLY_CHARACTERS = 2_000_000
_DIFF_HEADER = re.compile(r"^(diff --git .+|--- .+\n\+\+\+ .+)$", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Reading:
    patch: bytes = b""
    problem: str = ""
    notes: tuple[str, ...] = ()


def read_completion(
    snapshot: Snapshot, completion: Completion, shown: Sequence[str] = (), target: Target | None = None
) -> Reading:
    """`shown` are the files in the prompt, where an edit without a path is looked for."""
    try:
        change, notes = _read(Draft(snapshot, shown), answer_of(completion), target)
    except (EditError, PatchError) as error:
        return Reading(problem=str(error))
    if not change:
        return Reading(problem="The reply leaves the code as it is.")
    return Reading(write_patch(snapshot, change), notes=tuple(dict.fromkeys(notes)))


def answer_of(completion: Completion) -> str:
    """Even the whole edits of a reply that was cut off may be only a part of its fix."""
    if completion.truncated:
        when = "" if completion.text.strip() else " while still reasoning"
        raise EditError(f"The model reached its token limit{when}. Set a higher max_tokens.")
    if not completion.text.strip():
        raise EditError(
            "The model gave reasoning and no answer." if completion.reasoning else "The reply is empty."
        )
    if len(completion.text) > MAX_REPLY_CHARACTERS:
        raise EditError(f"The reply is longer than {MAX_REPLY_CHARACTERS:,} characters.")
    return completion.text


def _read(draft: Draft, reply: str, target: Target | None) -> tuple[Change, Sequence[str]]:
    # A reply that is just a diff may hold anything, markers and fences too.
    is_diff = _DIFF_HEADER.match(reply.lstrip())
    lines = reply_lines(reply)
    if not is_diff and (blocks := parse_blocks(lines)):
        apply_blocks(draft, blocks)
    elif diff := reply if is_diff else _diff_in(reply):
        applied = apply_patch(draft.snapshot, diff.encode(errors="replace"))
        return applied.change, applied.notes
    elif not apply_rewrites(draft, list(fenced_blocks(lines)), target):
        raise EditError("The reply holds no SEARCH/REPLACE block, diff or rewritten function.")
    return draft.change(), draft.notes


def _diff_in(reply: str) -> str:
    fences = fenced_blocks(reply.split("\n"))
    texts = ["".join(line.removeprefix(fence.indent) + "\n" for line in fence.lines) for fence in fences]
    if diffs := [text for text in texts if _DIFF_HEADER.search(text)]:
        return "".join(dict.fromkeys(diffs))
    bare = _DIFF_HEADER.search(reply)
    return reply[bare.start() :] if bare else ""
