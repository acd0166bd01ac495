import asyncio

import pytest

from tests.models.support import SMALL_MODEL, free_port
from tests.support import shop
from tests.support.scripted_server import Fault, ScriptedServer
from workup.core.configure import load_settings
from workup.core.errors import InfrastructureError, InputError
from workup.core.evidence import Evidence, Verdict
from workup.core.settings import Settings
from workup.models.embedded.download import fetch
from workup.models.reward import open_reward_model
from workup.search.session import check_settings
from workup.selectors.decide import decide, tied
from workup.selectors.pool import Pool


@pytest.mark.parametrize("text", ["judge,tournament", " Tournament, JUDGE,judge", '["judge", "tournament"]'])
def test_scorers_are_named_in_text(text, monkeypatch):
    assert load_settings(scorers=text).scorers == ("judge", "tournament")
    monkeypatch.setenv("WORKUP_SCORERS", text)
    assert load_settings().scorers == ("judge", "tournament")
    assert load_settings(scorers="none").scorers == ()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scorers": "jugde"}, "Unknown scorer jugde"),
        ({"scorers": "judge", "rule": "majority"}, "reads no scores"),
        ({"scorers": "reward"}, "needs reward_model"),
        ({"scorers": "reward", "reward_model": SMALL_MODEL}, "not a sequence classifier"),
        ({"scorers": "reward", "reward_url": "nonsense"}, "reward_url must look like"),
        ({"scorers": 3}, "Bad setting scorers"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        check_settings(load_settings(**settings))


def test_a_faulty_template_or_a_dead_server_stops_the_run_early(tmp_path):
    (tmp_path / "outputs.jinja").write_text("{{ misspelt }}")
    with pytest.raises(InputError, match="misspelt"):
        check_settings(Settings(templates=tmp_path))
    with pytest.raises(InfrastructureError, match="Check reward_url"):
        check_settings(Settings(scorers="reward", reward_url=f"http://127.0.0.1:{free_port()}"))


def reward(**settings):
    async def run():
        async with open_reward_model(Settings(**settings)) as model:
            return await model.score("task", "patch")

    return asyncio.run(run())


def classification(*logits):
    return {
        "object": "list",
        "data": [{"index": 0, "label": "A", "probs": logits, "num_classes": len(logits)}],
    }


def test_a_served_classifier_needs_no_chat_template():
    def classify(body):
        assert (body["use_activation"], body["model"]) == (False, "rm")
        return classification(-1, 1) if "input" in body else Fault(400, "You must provide a chat template")

    with ScriptedServer([], routes={"/classify": classify}) as server:
        assert reward(reward_url=server.url, reward_model="rm") == pytest.approx(0.8808, abs=1e-4)
    with (
        ScriptedServer([], routes={"/classify": classification(1, 2, 3)}) as server,
        pytest.raises(InputError, match="3 classes"),
    ):
        reward(reward_url=server.url)


@pytest.mark.parametrize("same", [True, False])
def test_the_key_goes_only_to_its_own_endpoint(same):
    with ScriptedServer([], routes={"/classify": classification(0)}) as server, ScriptedServer([]) as other:
        base_url = (server if same else other).url
        assert reward(reward_url=server.url.removesuffix("v1"), base_url=base_url, api_key="a-secret") == 0.5
    assert {"a-secret" in headers["authorization"] for headers in server.headers} == {same}


def sound(expression, **results):
    return Evidence(Verdict.PASSED, patch=shop.patch(expression).encode(), group=expression, **results)


def test_a_tie_is_one_that_neither_tests_nor_the_vote_settle():
    right, wrong = sound(shop.RIGHT), sound(shop.WRONG)
    assert tied(Pool("", [wrong, right])) == [1, 0]
    assert not tied(Pool("", [right, right]))
    assert not tied(Pool("", [right] * 8 + [wrong]))
    assert not tied(Pool("", [right, sound(shop.WRONG, contradicted=frozenset("t"))]))


@pytest.mark.parametrize("scorer", ["tiebreak", "tournament"])
def test_beating_the_others_is_neither_evidence_nor_confidence(scorer):
    won = decide(Pool("", [sound(shop.RIGHT, scores={scorer: 0}), sound(shop.WRONG, scores={scorer: 1})]))
    assert (won.chosen, won.selected) == (1, False)
    assert won.confidence == decide(Pool("", [sound(shop.RIGHT), sound(shop.WRONG)])).confidence


def test_a_local_classifier_is_given_its_chat_template(tmp_path):
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(fetch(SMALL_MODEL))
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), **sizes)
    transformers.set_seed(0)
    network = transformers.LlamaForSequenceClassification(config)
    network.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    chat = [{"role": "user", "content": "task"}, {"role": "assistant", "content": "patch"}]
    expected = network(**tokenizer.apply_chat_template(chat, return_tensors="pt")).logits.softmax(-1)[0, 1]
    assert reward(reward_model=str(tmp_path)) == pytest.approx(expected.item(), abs=1e-5)
