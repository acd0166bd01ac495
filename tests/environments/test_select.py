"""Projects of each kind, from their dependency files to a choice, with no test command given."""

import pytest

import workup
from tests.environments import projects
from tests.environments.projects import BUG, FIX, WRONG
from tests.environments.support import diff

KINDS = ("oldest_python", "newest_python", "javascript", "go", "rust", "maven", "postgresql")


@pytest.mark.parametrize("kind", KINDS)
def test_the_right_patch_is_selected(kind, make_repo, online):
    sample = getattr(projects, kind)()
    source = sample.files[sample.source]
    patches = [diff(sample.source, source, source.replace(BUG, code)) for code in (WRONG, FIX)]
    # With a time limit that a busy machine does not reach.
    settings = {"base_image": sample.image, "timeout": 300, **online, **sample.settings}

    result = workup.select(patches, repo=make_repo(sample.files), **settings)

    assert (result.status, result.chosen) == ("selected", 1), result.evidence
    wrong, right = result.evidence
    assert not right.exit_status_only
    assert len(right.fixed) == 1
    assert not wrong.fixed
