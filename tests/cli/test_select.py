import asyncio
import shutil

import pytest

import workup as api
from tests.support import shop
from tests.support.command import workup, workup_json
from tests.support.parts import require


def test_chooses_by_argument_order_whatever_the_files_look_like(make_repo, pytest_image, tmp_path):
    texts = [
        "",
        "not a diff",
        shop.patch(shop.WRONG),
        "\ufeff" + shop.patch(shop.RIGHT).replace("\n", "\r\n"),
    ]
    files = [tmp_path / f"{index}.diff" for index in range(len(texts))]
    for file, text in zip(files, texts, strict=True):
        file.write_bytes(text.encode())
    place = "--repo", make_repo(shop.FILES), "--image", pytest_image
    result = workup_json("select", *files, *place)
    assert (result["status"], result["chosen"], len(result["candidates"])) == ("selected", 3, 4)
    assert f"+    return {shop.RIGHT}\n" in result["patch"]
    assert "missing.diff" in workup("select", tmp_path / "missing.diff", *place, status=2).stderr


def test_a_reproduction_is_the_evidence_that_was_lacking(make_repo, pytest_image):
    patches = [shop.patch(shop.WRONG), shop.patch(shop.WRONG), shop.patch(shop.RIGHT)]
    options = {"repo": make_repo(shop.UNTESTED), "image": pytest_image, "issue": shop.ISSUE}
    assert api.select(patches, **options).status == "abstained"
    result = api.select(patches, repro=[shop.diff("tests/test_new.py", "", shop.FAILING)], **options)
    assert (result.status, result.chosen) == ("selected", 2)
    assert result.patch_file.read_bytes() == result.patch
    assert b"test_discount" in result.regression_test_file.read_bytes()


def test_an_abstention_names_the_files_and_the_way_on(make_repo, pytest_image, tmp_path):
    (right := tmp_path / "right.diff").write_text(shop.patch(shop.RIGHT))
    done = workup("select", right, "--repo", make_repo(shop.UNTESTED), "--image", pytest_image, status=1)
    assert f"1 candidate ({right}): breaks no test, but fixes none" in done.stderr
    assert f"The best guess is candidate 0 ({right})." in done.stderr
    assert "--repro" in done.stderr


def test_bubblewrap_is_mended_by_the_active_environment_and_not_by_an_image(make_repo):
    require(shutil.which("bwrap"), "bubblewrap")
    repo = make_repo({"tests/test_it.py": "import not_installed\n\n\ndef test_it():\n    pass\n"})
    with pytest.raises(api.InputError, match="Activate an environment"):
        api.select([b""], repo=repo, sandbox="bubblewrap")


def test_the_leader_is_not_swapped_for_an_equivalent_that_was_not_tested(make_repo, pytest_image):
    with_test = shop.patch(shop.RIGHT) + shop.diff("tests/test_new.py", "", shop.FAILING)
    patches = [shop.patch(f"{shop.RIGHT}  # Mended."), with_test]
    result = api.select(patches, repo=make_repo(shop.FILES), image=pytest_image)
    assert (result.status, result.chosen) == ("selected", 1)
    assert b"tests/test_new.py" in result.patch


def test_works_under_a_notebooks_event_loop(make_repo, pytest_image):
    async def cell():
        return api.select([shop.patch(shop.RIGHT)], repo=make_repo(shop.FILES), image=pytest_image)

    assert asyncio.run(cell()).status == "selected"


@pytest.mark.parametrize(
    ("patches", "options", "message"),
    [
        ([], {}, "no patch"),
        ([None], {}, "neither a diff"),
        ([b"x"], {"issue": b"x"}, "as text"),
        ([b"x"], {"repro": [shop.FAILING]}, "is not a diff"),
        ("a.diff", {}, "Give a list"),
        ([b"x"], {"tset": "x"}, "Did you mean test"),
    ],
)
def test_bad_arguments_are_named(make_repo, patches, options, message):
    with pytest.raises(api.InputError, match=message):
        api.select(patches, repo=make_repo(shop.FILES), **options)
