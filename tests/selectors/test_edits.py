import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.selectors.made_up import diff
from workup.selectors.edits import read_edit

FIX = diff("return a + b")
SCRIPT = b"diff --git a/try.py b/try.py\n--- /dev/null\n+++ b/try.py\n@@ -0,0 +1 @@\n+print(1)\n"


def test_reads_lines_words_and_places():
    edit = read_edit(FIX)
    assert edit.lines == {b"-pass", b"+returna+b"}
    assert edit.words == {b"return", b"a", b"b"}
    assert edit.places == {(b"stats.py", 11), (b"stats.py", 12)}


@pytest.mark.parametrize(
    "patch",
    [
        diff("return a+b  # the sum", "# done", ""),
        FIX.replace(b"\n", b"\r\n"),
        FIX.rstrip(),
        FIX + diff("assert f()", path="tests/test_stats.py"),
        FIX + diff("expect(f())", path="src/stats.spec.ts") + diff("assert f()", path="shop/tests.py"),
        diff("A fix", path="CHANGES.md") + FIX,
        SCRIPT + FIX,
    ],
)
def test_only_the_products_code_counts(patch):
    assert read_edit(patch) == read_edit(FIX)


def test_comments_are_those_of_the_files_language():
    assert b"+a//b" in read_edit(diff("a // b")).lines
    assert read_edit(diff("#include <a>", "f(); // why", path="a.c")).lines >= {b"+#include<a>", b"+f();"}


def test_docstrings_do_not_vote():
    assert read_edit(diff('"""Adds.', "", 'Really "adds"."""', "return a + b")).lines == read_edit(FIX).lines


def test_patches_without_product_code_are_still_told_apart():
    assert read_edit(diff("one", path="README.md")).key != read_edit(diff("two", path="README.md")).key
    assert read_edit(diff("x", path="django/test/client.py") + FIX).key != read_edit(FIX).key


@given(st.lists(st.sampled_from(FIX.splitlines(True)) | st.binary(max_size=8)).map(b"".join))
def test_any_bytes_can_be_read(patch):
    assert all(line[:1] in b"+-" and len(line) > 1 for line in read_edit(patch).lines)
