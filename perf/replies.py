"""Whether edits survive being written as a model writes them: each gives the same tree, or is refused.

    python -m perf.replies [--images N]

Needs Docker, $WORKUP_TEST_DATA and the release images of the runnable tasks. Their real candidate patches
are rewritten in each reply form, with and without slips, and read back. Exits 1 if one lands elsewhere.
Then the recorded SEARCH/REPLACE replies are parsed. Their own commits are not at hand, so they are only
applied to a release of their project, where many no longer match.
"""

import argparse
import re
import sys
from collections import Counter, defaultdict
from difflib import SequenceMatcher, unified_diff
from textwrap import dedent

from perf.trees import DATA, RELEASES, tree_of
from tests.support.releases import read_rows
from workup.agent.code.source import Source
from workup.agent.code.structure import read_structure
from workup.agent.replies.blocks import parse_blocks
from workup.agent.replies.draft import EditError
from workup.agent.replies.markdown import reply_lines
from workup.agent.replies.read import read_completion
from workup.core.chat import Completion
from workup.repo.apply import PatchError, apply_patch


def as_blocks(path, old, new, context=3, slip=list):
    reply = ""
    for group in SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(context):
        search, replace = old[group[0][1] : group[-1][2]], new[group[0][3] : group[-1][4]]
        if not any(map(str.strip, search)):
            return None
        body = slip([*search, "=======", *replace])
        reply += "\n".join([path, "```python", "<<<<<<< SEARCH", *body, ">>>>>>> REPLACE", "```\n"])
    return reply


def shifted_left(body):
    code = [line for line in body if line.strip() and line != "======="]
    return (
        [line.removeprefix("    ") for line in body]
        if all(line.startswith("    ") for line in code)
        else body
    )


def shifted_right(body):
    return [f"    {line}" if line.strip() and line != "=======" else line for line in body]


def elided(body):
    """The middle of a run of five lines that both halves begin with."""
    divider = body.index("=======")
    search, replace = body[:divider], body[divider + 1 :]
    if len(search) < 5 or search[:5] != replace[:5] or not (search[0].strip() and search[4].strip()):
        return body
    return [search[0], "...", *search[4:], "=======", replace[0], "...", *replace[4:]]


def as_diff(path, old, new, header=r"\g<0>"):
    diff = "\n".join(unified_diff(old, new, f"a/{path}", f"b/{path}", lineterm=""))
    return f"```diff\n{re.sub(r'(?m)^@@ .*', header, diff)}\n```\n"


def as_functions(path, old, new, slip=str):
    """None unless the change lies wholly inside functions that both versions have."""
    before, after = (Source(path, lines, read_structure(path, lines)) for lines in (old, new))
    if [each.name for each in before.structure.symbols] != [each.name for each in after.structure.symbols]:
        return None
    reply, rebuilt = "", list(old)
    for was, now in reversed(list(zip(before.structure.functions, after.structure.functions, strict=True))):
        if old[was.start : was.end] != new[now.start : now.end]:
            rebuilt[was.start : was.end] = new[now.start : now.end]
            reply += f"{path}\n```python\n{slip(after.text(range(now.start, now.end)))}\n```\n"
    return reply if rebuilt == new else None


FORMS = {
    "blocks": as_blocks,
    "blocks, one line of context": lambda *edit: as_blocks(*edit, context=1),
    "blocks, no context": lambda *edit: as_blocks(*edit, context=0),
    "blocks, shifted left": lambda *edit: as_blocks(*edit, slip=shifted_left),
    "blocks, no context, shifted left": lambda *edit: as_blocks(*edit, context=0, slip=shifted_left),
    "blocks, shifted right": lambda *edit: as_blocks(*edit, slip=shifted_right),
    "blocks, elided lines": lambda *edit: as_blocks(*edit, context=6, slip=elided),
    "blocks, first folder left out": lambda path, *lines: as_blocks(path.split("/", 1)[-1], *lines),
    "diff": as_diff,
    "diff, wrong numbers": lambda *edit: as_diff(*edit, header="@@ -1,2 +1,2 @@"),
    "diff, no numbers": lambda *edit: as_diff(*edit, header="@@ ... @@"),
    "functions": as_functions,
    "functions, at the margin": lambda *edit: as_functions(*edit, slip=dedent),
}


def lines_of(content):
    """White space at the end of a line is not compared: an edit to that alone is ignored."""
    return [line.rstrip() for line in content.decode().removesuffix("\n").split("\n")]


def edits_of(tree, patch):
    """The old and new lines of each existing Python file that it changes."""
    try:
        change = apply_patch(tree, patch.encode()).change
    except PatchError:
        return []
    paths = [path for path, file in change.items() if file and path in tree and path.endswith(".py")]
    edits = [(path, lines_of(tree.read(path)), lines_of(change[path].content)) for path in paths]
    return [(path, old, new) for path, old, new in edits if old != new]


def outcome(tree, edits, reply):
    reading = read_completion(tree, Completion(0, reply))
    if not reading.patch:
        return "refused"
    change = apply_patch(tree, reading.patch, exact=True).change
    got = {path: lines_of(file.content) for path, file in change.items()}
    return "same" if got == {path: new for path, _, new in edits} else "WRONG"


def round_trips(image_count):
    images = {row["instance_id"]: row["image"] for row in read_rows(DATA / "runnable/tasks.jsonl")}
    chosen = sorted(set(images.values()))[:image_count]
    counts = defaultdict(Counter)
    for row in read_rows(DATA / "runnable/predictions.jsonl"):
        if images[row["instance_id"]] in chosen:
            tree = tree_of(images[row["instance_id"]])
            edits = edits_of(tree, row["model_patch"])
            for name, write in FORMS.items():
                parts = [write(*edit) for edit in edits]
                if parts and all(parts):
                    counts[name][outcome(tree, edits, "".join(parts))] += 1
    for name, count in counts.items():
        print(f"{name}: {count['same']} same, {count['refused']} refused, {count['WRONG']} wrong")
    return sum(count["WRONG"] for count in counts.values())


def recorded_replies():
    counts = Counter()
    for row in read_rows(DATA / "replies/search-replace.jsonl"):
        try:
            counts["parsed" if parse_blocks(reply_lines(row["reply"])) else "without a block"] += 1
        except EditError as error:
            counts[str(error)] += 1
        if image := RELEASES.get(row["instance_id"].rpartition("-")[0].replace("__", "/")):
            applied = bool(read_completion(tree_of(image), Completion(0, row["reply"])).patch)
            counts[
                f"applied by Aider at its commit: {row['aider_applied']}, here to a release: {applied}"
            ] += 1
    for name, count in sorted(counts.items()):
        print(f"{count} {name}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, help="use only this many of the images")
    wrong = round_trips(parser.parse_args().images)
    recorded_replies()
    sys.exit(bool(wrong))
