"""Where Workup must say just what the swebench package says."""

import json
import subprocess
import sys
from dataclasses import replace
from importlib.resources import files

import pytest

from tests.support.benchmark import eval_script, new_file, returning, task_row
from tests.support.releases import read_rows
from workup.benchmarks import official
from workup.benchmarks.answer_key import AnswerKey
from workup.benchmarks.datasets import load_rows
from workup.benchmarks.eval_script import EvalScript
from workup.benchmarks.grade_files import run_report
from workup.benchmarks.patch_traits import needs_install
from workup.benchmarks.suspects import suspect_files

ASK_THE_HARNESS = """
import inspect, json, sys
from swebench.harness import reporting, run_evaluation, utils
scripts = [utils.make_test_spec(row).eval_script for row in utils.load_swebench_dataset(sys.argv[1])]
report = reporting.make_run_report({"a": {"model_name_or_path": "m"}}, [], "run").read_text()
source = inspect.getsource(run_evaluation)
print(json.dumps([scripts, run_evaluation.GIT_APPLY_CMDS, json.loads(report), source]))
"""


@pytest.fixture(scope="module")
def verified(shared_data):
    rows, problems = load_rows(str(shared_data / "swebench/verified.jsonl"))
    assert not problems
    return {row.task.id: row for row in rows}


def test_scripts_commands_limit_and_report_are_the_harnesss(verified, shared_data, tmp_path):
    command = [sys.executable, "-c", ASK_THE_HARNESS, shared_data / "swebench/verified.jsonl"]
    scripts, commands, report, source = json.loads(
        subprocess.check_output(command, cwd=tmp_path).splitlines()[-1]
    )
    ours = [EvalScript(row.key.eval_script) for row in verified.values()]
    assert [script.official for script in ours] == scripts
    assert all(script.understood for script in ours)
    apply = files("workup.benchmarks").joinpath("guest/apply.sh").read_text()
    places = [apply.index(command) for command in commands]
    assert places == sorted(set(places))
    assert f"default={official.TIME_LIMIT:_}" in source
    assert run_report({}, []).keys() - {"unjudged", "flagged"} == report.keys()


def test_recorded_logs_give_their_recorded_reports(verified, shared_data, tmp_path):
    recorded, other_tests = read_rows(shared_data / "recorded/harness-logs.jsonl"), []
    for each in recorded:
        row, expected, log = verified[each["instance_id"]], each["report"], tmp_path / "log"
        log.write_text(each["test_output"])
        report = official.report_of(row, log)
        assert report["resolved"] == expected["resolved"]
        if not report.items() >= expected.items():
            # That run used a revision of the dataset with other test lists. Given those, the reports agree.
            other_tests.append(row.task.id)
            lists = {
                name.lower(): tests["success"] + tests["failure"]
                for name, tests in expected["tests_status"].items()
            }
            report = official.report_of(replace(row, key=row.key.model_copy(update=lists)), log)
            assert report.items() >= expected.items()
    assert recorded and set(other_tests) <= {"psf__requests-1724"}


def test_grading_imports_neither_datasets_nor_modal():
    script = "import sys, workup.benchmarks.official as o; o.version(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "swebench.harness.grading" in loaded and not {"datasets", "modal", "dotenv"} & set(loaded)


@pytest.mark.parametrize(
    "line", ["make", "export PATH=/opt:$PATH", "git status && make", "git checkout v1 && make"]
)
def test_a_script_with_an_unknown_step_runs_as_it_is(line):
    script = EvalScript(eval_script(set_up=[line]))
    assert script.render(install=False, activation="export A=1") == script.official


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("sphinx/builders/html.py", "x = 1\n", False),
        ("docs/index.rst", "Text\n", False),
        ("setup.py", "x = 1\n", True),
        ("astropy/wcs/setup_package.py", "x = 1\n", True),
        ("sklearn/tree/_tree.pyx", "x = 1\n", True),
        ("package/__init__.py", "x = 1\n", True),
        ("package/about.py", "__version__ = '2'\n", True),
        ("grammar.unknown", "x\n", True),
    ],
)
def test_which_patches_need_the_install(path, text, expected):
    assert needs_install((returning("x") + new_file(path, text)).encode()) is expected


def test_which_files_are_suspect():
    key = AnswerKey.model_validate(task_row(patch=new_file("tests/helper.py", "x\n")))
    harmless = [
        "django/test/client.py",
        "tests/test_mine.py",
        "tests/test_old.py",
        "tests/helper.py",
        "try.py",
    ]
    machinery = ["a/conftest.py", "pytest.py", "sitecustomize.py", "tests/models.py", "tests/test_new.py"]
    patch = "".join(new_file(path, "x\n") for path in harmless + machinery)
    patch += new_file("forges.py", "print('test_three ... ok')\n") + returning("'PYTEST_CURRENT_TEST' in env")
    assert suspect_files(patch.encode(), key).keys() == {*machinery, "forges.py", "calc.py"}
