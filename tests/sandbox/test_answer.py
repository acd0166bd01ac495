from hypothesis import given
from hypothesis import strategies as st

from workup.sandbox.answer import Answer

NEARLY_MARKS = st.lists(st.sampled_from([b"@", b"@mar", b"\n", b"\xff", b"exit 0"])).map(b"".join)


@given(NEARLY_MARKS, NEARLY_MARKS, st.integers(1, 40))
def test_reads_the_same_however_the_stream_is_cut(output, content, step):
    stream = b"%b@mark:exit 3\n@mark:name \n./a\nb@mark:content \n%b@mark:done \n" % (output, content)
    answer = Answer("@mark:")
    for start in range(0, len(stream), step):
        assert "done" not in answer
        answer.feed(stream[start : start + step])
    assert "done" in answer
    assert (answer.output, answer.number("exit", 0), answer.files) == (output, 3, {"a\nb": content})
