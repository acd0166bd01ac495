import json

import numpy as np
import pytest

from workup.benchmarks.pools import read_pools
from workup.core.errors import InputError
from workup.selectors.rules import RULES

ROW = {
    "instance_id": "a-1",
    "tests": ["old", "new", "hard"],
    "passed_without_patch": ["old"],
    "candidates": [
        {"patch": "+a\n", "resolved": True, "passed": ["new", "new"]},
        {"patch": "+b\n", "scores": {"judge": 0.5}},
        {"patch": None, "resolved": False},
    ],
}


def test_a_row_becomes_evidence_however_the_file_was_saved(tmp_path):
    path = tmp_path / "pool.jsonl"
    path.write_bytes(b"\xef\xbb\xbf" + json.dumps(ROW).encode() + b"\r\n\r\n")
    [task] = read_pools(path)
    tested, untested, empty = task.pool.evidence
    assert task.labels == (True, None, False)
    assert (tested.reproduced, tested.unreproduced, tested.contradicted) == ({"new"}, {"hard"}, {"old"})
    assert (untested.unreproduced, untested.contradicted, untested.scores) == (set(), set(), {"judge": 0.5})
    assert not empty.patch


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{", "the row: Invalid JSON"),
        ('{"instance_id": "b"}', "candidates: Field required"),
        ('{"instance_id": "b", "candidates": [{"patch": "", "resolved": "no"}]}', "candidates.0.resolved"),
    ],
)
def test_a_bad_row_is_named_by_its_line(tmp_path, line, cause):
    path = tmp_path / "pool.jsonl"
    path.write_text(f"{json.dumps(ROW)}\n\n{line}\n")
    with pytest.raises(InputError, match=f"line 3: {cause}"):
        list(read_pools(path))


@pytest.mark.parametrize(
    ("name", "rule", "baseline", "within"),
    [
        ("strong", "majority", 0.759, 0.002),
        ("strong", "best-of-n", 0.748, 0.001),
        ("strong", "codet", 0.753, 0.001),
        ("strong", "regression-reproduction-majority", 0.754, 0.002),
        # Ours also ignores scratch scripts, which these systems often leave.
        ("weak", "majority", 0.342, 0.012),
    ],
)
def test_the_classic_rules_are_near_the_datas_baselines(shared_data, name, rule, baseline, within):
    hits = []
    for task in read_pools(shared_data / f"pools/{name}.jsonl"):
        scores = RULES[rule](task.pool)
        hits.append(np.mean(task.labels, where=scores == scores.max()))
    assert np.mean(hits) == pytest.approx(baseline, abs=within)
