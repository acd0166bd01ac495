import json
import zlib

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from tests.selectors.made_up import diff
from workup.benchmarks.fitting import example_of, fit, fit_examples
from workup.benchmarks.pools import read_pools
from workup.cli.fit import fit as fit_command
from workup.core.errors import InputError
from workup.selectors.decide import decide
from workup.selectors.weights import load_weights


def run_fit(*arguments):
    app = typer.Typer()
    app.command()(fit_command)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture
def scored_pool(tmp_path):
    """Forty tasks. One scorer knows the labels, one is noise, and a sixth of the labels are missing."""
    random = np.random.default_rng(0)

    def candidate(place):
        right = bool(random.random() < 0.4)
        scores = {"good": 0.5 * right + 0.5 * random.random(), "noise": random.random()}
        return {
            "patch": diff(f"x = {place}").decode(),
            "resolved": right if place else None,
            "scores": scores,
        }

    rows = [{"instance_id": f"t-{n}", "candidates": list(map(candidate, range(6)))} for n in range(40)]
    path = tmp_path / "scored.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def test_fitting_finds_the_scorer_that_knows(scored_pool):
    weights = fit(read_pools(scored_pool))
    assert weights.ranking["score:good"] > 4 * abs(weights.ranking["score:noise"])
    assert weights.confidence["score:good"] > 1
    assert "tests" not in weights.ranking


def test_excluded_tasks_have_no_part_in_the_weights(scored_pool, tmp_path):
    (tmp_path / "ids.txt").write_bytes(b"\xef\xbb\xbft-1\r\n\r\nt-2\r\n")
    run_fit(scored_pool, "--exclude", "t-0", "--exclude-from", tmp_path / "ids.txt", "--out", tmp_path / "w")
    weights, expected = load_weights(tmp_path / "w"), fit(list(read_pools(scored_pool))[3:])
    assert (weights.ranking, weights.confidence) == (expected.ranking, expected.confidence)
    assert weights.fitted_on == "37 tasks in scored.jsonl"


def test_the_weights_are_not_written_over_an_input(scored_pool):
    before = scored_pool.read_bytes()
    with pytest.raises(InputError, match="would overwrite"):
        run_fit(scored_pool, "--out", scored_pool)
    assert scored_pool.read_bytes() == before


def test_too_little_data_and_unknown_names_are_refused(scored_pool):
    with pytest.raises(InputError, match="needs 10 tasks"):
        fit(list(read_pools(scored_pool))[:5])
    with pytest.raises(InputError, match="Unknown signal luck"):
        fit(read_pools(scored_pool), signals=["luck"])
    with pytest.raises(InputError, match="Cannot exclude t-400"):
        fit(read_pools(scored_pool), exclude=["t-4", "t-400"])


def test_the_shipped_weights_are_what_the_command_makes(shared_data):
    made = json.loads(run_fit(shared_data / "pools/strong.jsonl", shared_data / "pools/weak.jsonl"))
    shipped = load_weights()
    assert made["fitted_on"] == shipped.fitted_on
    assert made["ranking"] == pytest.approx(shipped.ranking, abs=0.002)
    assert made["confidence"] == pytest.approx(shipped.confidence, abs=0.002)


def test_held_out_choices_beat_the_classic_rules_and_confidence_beats_the_base_rate(shared_data):
    pools = {name: list(read_pools(shared_data / f"pools/{name}.jsonl")) for name in ("strong", "weak")}

    def fold(task):
        return zlib.crc32(task.instance_id.encode()) % 5

    examples = [(fold(task), example_of(task)) for tasks in pools.values() for task in tasks]
    weights = [fit_examples([each for number, each in examples if number != held]) for held in range(5)]
    for name, least_gap in ("strong", 0.2), ("weak", 0.3):
        decisions = [decide(task.pool.with_weights(weights[fold(task)])) for task in pools[name]]
        labels = [task.labels for task in pools[name]]
        right = np.array([each[made.chosen] for each, made in zip(labels, decisions, strict=True)], float)
        confidence = np.array([made.confidence for made in decisions])
        random, oracle = (np.mean([summary(each) for each in labels]) for summary in (np.mean, max))
        assert (right.mean() - random) / (oracle - random) > least_gap
        assert ((confidence - right) ** 2).mean() < right.var()
        assert confidence.mean() == pytest.approx(right.mean(), abs=0.05)
