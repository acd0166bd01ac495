import json

import pytest

from tests.support.images import node_image
from tests.verify.runners.projects import Project, sandbox_with

A, B, C = "test/a.test.js", "test/b.test.js", "test/c.test.js"
LOADING = {
    "jest": 'const assert = require("assert");',
    "vitest": 'import assert from "assert"; import { describe, test } from "vitest";',
    "node --test": 'const assert = require("assert"); const { describe, test } = require("node:test");',
}
OUTCOMES = {
    f"{A}::cart > adds up": "passed",
    f"{A}::cart > rounds": "failed",
    f"{A}::later": "skipped",
    f"{B}::alone": "passed",
    C: "error",
}


def files_for(tool):
    cart = """
        describe("cart", () => {
            test("adds up", () => {});
            test("rounds", () => { console.log("ok 2 - rounds"); assert.equal(1, 2, "off by one"); });
        });
        test.skip("later", () => {});
        """
    return {
        "package.json": json.dumps(
            {"scripts": {"pretest": "echo start", "test": "npm run unit", "unit": tool}}
        ),
        A: LOADING[tool] + cart,
        B: LOADING[tool] + 'test("alone", () => {});',
        C: 'throw new Error("cannot load");',
    }


@pytest.fixture(scope="module")
def sandbox(make_repo):
    package = {"devDependencies": {"jest": "29.7.0", "vitest": "3.2.4"}}
    # Resolving optional peers takes most of an install.
    repo = make_repo({"package.json": json.dumps(package), ".npmrc": "legacy-peer-deps=true\naudit=false\n"})
    with sandbox_with(repo, node_image()) as sandbox:
        yield sandbox


@pytest.mark.parametrize("tool", LOADING)
def test_outcomes_through_npm(sandbox, tool):
    project = Project(sandbox, files_for(tool))
    report = project.run()
    assert project.runner.line == "npm test" and project.runner.units == (A, B, C)
    assert report.outcomes == OUTCOMES and report.complete
    assert "off by one" in report.failures[f"{A}::cart > rounds"]
    assert "cannot load" in report.failures[C]
    assert project.run(units=[B]).outcomes == {f"{B}::alone": "passed"}


@pytest.mark.parametrize(
    ("tool", "test"),
    [
        ("jest", "npx jest --bail test/a -t adds"),
        ("vitest", "npm run unit -- run test/a -t adds"),
        ("node --test", "node --test --test-name-pattern adds test/a.*.js"),
    ],
)
def test_an_added_test_runs_despite_the_filters(sandbox, tool, test):
    project = Project(sandbox, files_for(tool), test)
    path = project.runner.new_test("issue").path
    report = project.run({path: LOADING[tool] + 'test("new", () => assert(0));'}, units=[path], added=True)
    assert project.runner.units == (A,)
    assert report.outcomes == {"test/issue.test.js::new": "failed"}


@pytest.mark.parametrize("tool", ["jest", "node --test"])
def test_an_early_exit_is_no_pass(sandbox, tool):
    report = Project(sandbox, files_for(tool)).run({B: "process.exit(0);"}, units=[B])
    assert not report.outcomes
