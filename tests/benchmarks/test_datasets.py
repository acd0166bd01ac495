import json
import subprocess
import sys
from dataclasses import fields

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.benchmark import task_row, write_lines
from workup.benchmarks.datasets import load_rows
from workup.benchmarks.hub import hub_name
from workup.benchmarks.predictions import read_predictions
from workup.core.errors import InputError

ROWS = [task_row("a-1"), task_row("a-2", problem_statement="größe\u2028"), task_row("b-1", repo="Other/Lib")]


def ids(dataset):
    return [row.task.id for row in dataset.rows]


def write_parquet(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)


@pytest.fixture
def tasks(tmp_path):
    return write_lines(tmp_path / "tasks.jsonl", ROWS)


def test_every_format_gives_the_same_rows(tasks, tmp_path):
    lines = [json.dumps(row, ensure_ascii=False) for row in ROWS]
    as_text = [row | {"FAIL_TO_PASS": json.dumps(row["FAIL_TO_PASS"])} for row in ROWS]
    files = {
        "windows.JSONL": ("\r\n\r\n".join(lines)).encode("utf-8-sig"),
        "list.json": json.dumps(as_text, indent=2).encode("utf-8-sig"),
        "by-id.json": json.dumps({row["instance_id"]: row for row in ROWS}).encode(),
        "lines.json": "\n".join(lines).encode(),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    write_parquet(tmp_path / "folder/test.parquet", ROWS)
    expected = load_rows(tasks)
    assert ids(expected) == ["a-1", "a-2", "b-1"]
    for name in (*files, "folder/test.parquet", "folder"):
        assert load_rows(str(tmp_path / name)) == expected, name


def test_filters(tasks):
    assert ids(load_rows(tasks, ids=["b-1", "a-1"])) == ["a-1", "b-1"]
    assert ids(load_rows(tasks, repos=["other/lib"])) == ids(load_rows(tasks, repos=["Lib"])) == ["b-1"]
    assert ids(load_rows(tasks, slice="::2")) == ["a-1", "b-1"]
    assert ids(load_rows(tasks, repos=["calc"], slice="-1:")) == ["a-2"]
    unknown = load_rows(tasks, ids=["a-1", "z-9"])
    assert (ids(unknown), [each.instance_id for each in unknown.problems]) == (["a-1"], ["z-9"])


@pytest.mark.parametrize("given", [{"slice": "3"}, {"slice": "::0"}, {"repos": ["nothing"]}])
def test_a_bad_filter_is_refused(tasks, given):
    with pytest.raises(InputError):
        load_rows(tasks, **given)


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ('{"instance_id": "cut', "not valid JSON"),
        ("[1]", "not a JSON object"),
        (task_row(None), "no instance_id"),
        (task_row("a-1"), "already at"),
        (task_row("bad", log_parser="parse_log_nothing"), "no parser named parse_log_nothing"),
        (task_row("bad", FAIL_TO_PASS="[oops"), "FAIL_TO_PASS"),
        (task_row("bad", image=None), "image"),
        (task_row("bad", eval_script="pytest"), "Start Test Output"),
        (task_row("bad", image_assets='{"patch": [{"path": "a.png"}]}'), "image_assets"),
    ],
)
def test_a_bad_row_is_named_by_line_and_costs_no_other(tmp_path, row, said):
    dataset = load_rows(write_lines(tmp_path / "tasks.jsonl", [ROWS[0], row, ROWS[1]]))
    (problem,) = dataset.problems
    assert ids(dataset) == ["a-1", "a-2"]
    assert "line 2" in problem.message and said in problem.message


@pytest.mark.parametrize("name", ["absent.jsonl", "empty.jsonl", "cut.json", "text.parquet"])
def test_a_file_that_cannot_be_read_is_bad_input(tmp_path, name):
    for each, text in {"empty.jsonl": "\n", "cut.json": "[{", "text.parquet": "text"}.items():
        (tmp_path / each).write_text(text)
    with pytest.raises(InputError, match=name):
        load_rows(str(tmp_path / name))


JSON = st.recursive(st.none() | st.booleans() | st.integers() | st.text(), st.lists, max_leaves=3)


@given(st.dictionaries(st.sampled_from(sorted(ROWS[0])), JSON, max_size=3))
def test_any_row_is_either_read_or_named(tmp_path_factory, columns):
    path = tmp_path_factory.getbasetemp() / "any-row.jsonl"
    rows, problems = load_rows(write_lines(path, [ROWS[0], ROWS[1] | columns]))
    assert len(rows) + len(problems) == 2 and rows[0].task.id == "a-1"


def test_the_task_holds_nothing_of_the_key(tasks):
    row = load_rows(tasks).rows[0]
    shown = repr(row) + "".join(str(getattr(row.task, field.name)) for field in fields(row.task))
    assert "test_three" in repr(row.key)
    assert not any(secret in shown for secret in ("test_three", "test_new", "x * 2"))


def test_short_names():
    assert hub_name("lite") == hub_name("SWE-bench_Lite") == "SWE-bench/SWE-bench_Lite"
    assert hub_name("swebench") == hub_name("full") == "SWE-bench/SWE-bench"
    assert hub_name("someone/SWE-bench_Lite") is None


def test_hub_names_and_old_rows_against_a_stand_in(tmp_path, monkeypatch):
    """Offline, the datasets library takes a local folder of the same name for the hub's dataset."""
    current = [task_row(name, base_commit="abc") for name in ("a-1", "a-2")]
    write_parquet(tmp_path / "SWE-bench/SWE-bench_Verified/data/test-00000-of-00001.parquet", current)
    old = {"base_commit": "abc", "problem_statement": "mine", "FAIL_TO_PASS": "[]", "PASS_TO_PASS": "[]"}
    rows = [old | {"instance_id": name} for name in ("a-1", "a-2", "a-3")]
    rows[1]["base_commit"] = "def"
    write_lines(tmp_path / "old.jsonl", [*rows, task_row("new")])
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
    script = """
import json
from workup.benchmarks.datasets import load_rows
rows, problems = load_rows("old.jsonl")
named = [row.task.id for row in load_rows("verified").rows]
print(json.dumps([named, [[row.task.issue, row.image] for row in rows], [each.message for each in problems]]))
"""
    named, rows, problems = json.loads(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path))
    assert named == ["a-1", "a-2"]
    assert rows == [["mine", "localhost/calc:1"], ["double(3) is 5", "localhost/calc:1"]]
    assert "line 2 (a-2)" in problems[0] and "another base_commit" in problems[0]
    assert "line 3 (a-3)" in problems[1] and "without image, eval_script, log_parser" in problems[1]


def test_predictions_in_every_official_format(tmp_path):
    rows = [{"instance_id": name, "model_name_or_path": "m", "model_patch": "diff\r\n"} for name in "ab"]
    rows[1]["model_patch"] = None
    write_lines(tmp_path / "lines.jsonl", rows)
    write_lines(tmp_path / "list.json", [json.dumps(rows)])
    write_lines(tmp_path / "by-id.json", [{row["instance_id"]: row for row in rows}])
    for path in tmp_path.iterdir():
        read = [(each.instance_id, each.model, each.patch) for each in read_predictions(path)]
        assert read == [("a", "m", b"diff\r\n"), ("b", "m", b"")]


def test_bad_predictions_keep_their_places(tmp_path):
    path, good = tmp_path / "given.jsonl", {"instance_id": "a", "model_patch": "diff"}
    bad = ["{", {"instance_id": "a"}, good | {"model_patch": 3}, good | {"model_patch": "\ud800"}]
    write_lines(path, [*bad, good])
    *refused, last = read_predictions(path)
    assert all(f"line {number}:" in each.problem for number, each in enumerate(refused, 1))
    assert (len(refused), last.problem, last.patch) == (4, "", b"diff")
    write_lines(path, bad)
    with pytest.raises(InputError, match="no predictions"):
        read_predictions(path)
