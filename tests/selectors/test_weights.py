import pytest

from workup.core.errors import InputError
from workup.selectors.weights import load_weights, save_weights


def test_weights_survive_saving_and_a_windows_editor(tmp_path):
    path = tmp_path / "weights.json"
    save_weights(load_weights(), path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_weights(path) == load_weights()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "Invalid JSON"),
        ('{"ranking": {}}', "confidence"),
        ('{"ranking": {"line": 1}, "confidence": {}}', "ranking.line"),
        ('{"ranking": {}, "confidence": {"vote": NaN}}', "confidence.vote"),
    ],
)
def test_bad_weights_are_refused_by_name(tmp_path, text, cause):
    (tmp_path / "weights.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_weights(tmp_path / "weights.json")
