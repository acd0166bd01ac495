import pytest

from tests.verify.runners.projects import Project, sandbox_of
from workup.verify.runners.protocol import WHOLE_COMMAND

REPORT = """<?xml version="1.0" encoding="UTF-8"?>
<testsuites><testsuite name="cart"><testsuite name="inner">
  <testcase name="adds up" time="0.001"/>
  <testcase classname="Cart" name="größe"><failure message="off by one"/></testcase>
  <testcase classname="Cart" name="größe"/>
  <testcase classname="Cart" name="later" time="1,5"><skipped/></testcase>
</testsuite></testsuite></testsuites>
"""
OUTCOMES = {"inner::adds up": "passed", "Cart::größe": "failed", "Cart::later": "skipped"}
WRITE = "mkdir -p 'out put/deep' && cat result.txt > 'out put/deep/report.xml'; exit 1"


@pytest.fixture(scope="module")
def sandbox(base_image):
    with sandbox_of(base_image) as sandbox:
        yield sandbox


@pytest.mark.parametrize("glob", [None, "out put/**/*.xml", "/testbed/out put/deep/report.xml"])
def test_reports_are_found(sandbox, glob):
    report = Project(sandbox, {"result.txt": REPORT}, WRITE, junit_xml=glob).run()
    assert report.outcomes == OUTCOMES and report.complete and not report.exit_status_only
    assert report.failures["Cart::größe"] == "off by one"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "latin-1"])
def test_reports_as_other_tools_save_them(sandbox, encoding):
    saved = REPORT.replace("UTF-8", "ISO-8859-1" if encoding == "latin-1" else "UTF-8").replace("\n", "\r\n")
    assert Project(sandbox, {"result.txt": saved.encode(encoding)}, WRITE).run().outcomes == OUTCOMES


def test_a_report_that_this_run_did_not_write_is_ignored(sandbox):
    assert Project(sandbox, {"a": ""}, "false").run({"report.xml": REPORT}).outcomes == {
        WHOLE_COMMAND: "failed"
    }
    report = Project(sandbox, {"a": ""}, "true", junit_xml="report.xml").run({"report.xml": REPORT})
    assert not report.outcomes and not report.complete


def test_a_command_that_never_starts_has_no_outcome(sandbox):
    report = Project(sandbox, {"a": ""}, "no-such-program").run()
    assert not report.outcomes and not report.complete and "not found" in report.log
