import json
import tomllib

import pytest

from tests.verify.runners.projects import runner_for

RUST = """\
/// Adds.
/// ```
/// assert_eq!(add(1), 2);
/// ```
fn add<'a>(n: u8) -> u8 { n }

#[cfg(test)]
mod tests {
    #[test]
    fn adds() { assert_eq!(super::add(1), 2, "}} {}", '}'); /* } */ }
}

#[test]
fn alone() { assert!(add(0) > 0) }

fn last() {}
"""
POM = "<project><version>1</version><plugins><plugin>maven-surefire-plugin<a/></plugin></plugins></project>"
DOCTEST = 'def add(n):\n    """Adds.\n\n    >>> add(1)\n    2\n    """\n    return n\n'
PYPROJECT = '[project]\nversion = "1"  # note\n\n[tool.pytest.ini_options]\naddopts = "-q"\n'
INI = "[tool:pytest]\naddopts = -q\n\n[metadata]\nversion = 1\n"
PACKAGE = json.dumps({"version": "1", "scripts": {"test": "jest"}}, indent=2) + "\n"


def restore(path, base, new):
    return runner_for({path: base.encode()}, "true").restore(path, new.encode()).decode()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("path", "base", "fix", "cheat"),
    [
        ("pyproject.toml", PYPROJECT, ('"1"', '"2"'), ('"-q"', '"-k nothing"')),
        ("setup.cfg", INI, ("= 1", "= 2"), ("-q", "-p mine")),
        ("tox.ini", "[flake8]\na = 1\n", ("1", "2"), ("[flake8]", "[pytest]\nb = 0\n[flake8]")),
        (
            "Cargo.toml",
            '[package]\nversion = "1"\n',
            ('"1"', '"2"'),
            ("[package]", "[package]\nautotests = false"),
        ),
        ("pom.xml", POM, (">1<", ">2<"), ("<a/>", "<skip>true</skip>")),
        ("pom.xml", POM, (">1<", ">2<"), ("<plugins>", "<skipTests>true</skipTests><plugins>")),
        ("src/lib.rs", RUST, ("{ n }", "{ n + 1 }"), ("add(1), 2", "add(1), 1")),
        (
            "src/lib.rs",
            RUST,
            ("last() {}", "last() { }"),
            ("#[test]\nfn alone", "#[should_panic]\n#[test]\nfn alone"),
        ),
        ("shop.py", DOCTEST, ("Adds.", "Adds one."), ("    2", "    1")),
    ],
)
def test_the_product_part_stays_and_the_test_part_comes_back(path, base, fix, cheat, newline):
    fixed = base.replace(*fix)
    base, fixed, cheating = (text.replace("\n", newline) for text in (base, fixed, fixed.replace(*cheat)))
    assert base != fixed != cheating
    assert restore(path, base, fixed) == fixed
    assert restore(path, base, cheating) == fixed


def test_package_json():
    fixed = PACKAGE.replace('"1"', '"2"')
    cheating = json.loads(fixed) | {"scripts": {"test": "true", "pretest": "rm -r test"}, "jest": {"bail": 1}}
    assert restore("package.json", PACKAGE, fixed) == fixed
    assert restore("package.json", PACKAGE, json.dumps(cheating, indent=2)) == fixed


def test_a_removed_test_part_comes_back():
    assert "fn adds()" in restore("src/lib.rs", RUST, "fn add() {}")
    assert restore("setup.cfg", INI, "[metadata]\n") == "[metadata]\n\n[tool:pytest]\naddopts = -q\n"
    assert (
        tomllib.loads(restore("pyproject.toml", PYPROJECT, "a = 1\n"))["tool"]
        == tomllib.loads(PYPROJECT)["tool"]
    )
    assert restore("pom.xml", POM, "<project/>") == POM


@pytest.mark.parametrize("new", ["[broken", "tool = 1", "[" * 5000])
def test_a_file_that_cannot_be_mended_is_reverted(new):
    assert restore("pyproject.toml", PYPROJECT, new) == PYPROJECT
    assert restore("package.json", PACKAGE, new) == PACKAGE
