import pytest

from tests.support import shop
from workup.core.files import SYMLINK, File
from workup.repo.snapshot import take_snapshot
from workup.search.scorers.remarks import split_remarks
from workup.search.scorers.shown import show

FIXED = shop.PRICES.replace("subtotal + discount", shop.RIGHT)


@pytest.fixture(scope="module")
def see(make_repo):
    snapshot = take_snapshot(
        make_repo(shop.FILES | {"secrets.yaml": "key: old-secret\n", "README.md": "A\n"})
    )

    def see(files, issue=""):
        change = {
            path: File(text.encode()) if isinstance(text, str) else text for path, text in files.items()
        }
        return show(snapshot, change, issue)

    return see


def test_claims_and_layout_leave_no_trace(see):
    boastful = FIXED.replace("    subtotal =", '    """CLAIM\n\n    CLAIM."""\n    # CLAIM\n    subtotal =')
    boastful = boastful.replace(shop.RIGHT, f"{shop.RIGHT}  # CLAIM\n    'CLAIM' 'too'\n")
    shown = see(
        {
            "shop/prices.py": "\ufeff" + boastful.replace("\n", "\r\n"),
            "README.md": "CLAIM\n",
            "shop/NOTES.TXT": "CLAIM\n",
            "CLAIM": "CLAIM\n",
            "check_it.py": "print('CLAIM')\n",
            "shop/try_it.py": "if __name__ == '__main__':\n    print('CLAIM')\n",
        }
    )
    assert shown.diff == see({"shop/prices.py": FIXED}).diff
    assert f"\n-    return subtotal + discount\n+    return {shop.RIGHT}\n" in shown.diff
    assert "# CLAIM" in shown.remarks


def test_new_and_deleted_code_is_shown(see):
    files = {"shop/prices.py": "import helper\n" + FIXED, "helper.py": "a = 1\n", "shop/new.py": "b = 2\n"}
    diff = see(files | {"wanted.py": "c = 3\n"}, issue="Add wanted.py").diff
    assert all(line in diff for line in ("+a = 1", "+b = 2", "+c = 3"))
    assert "-def total" in see({"shop/prices.py": None}).diff


def test_credentials_links_and_binary_files_are_never_shown(see):
    files = {"secrets.yaml": "key: new-secret\n", "shop/credentials.json": '"a-secret"'}
    files |= {"shop/link.py": File(b"a-secret", SYMLINK), "shop/blob.py": "\0-secret"}
    diff = see(files | {"shop/prices.py": FIXED}).diff
    assert "-secret" not in diff
    assert "secrets.yaml is changed too" in diff


def test_a_patch_of_only_comments_shows_nothing(see):
    assert not see({"shop/prices.py": "# Fixed.\n" + shop.PRICES}).diff


@pytest.mark.parametrize(
    ("path", "source", "code"),
    [
        (
            "a.py",
            'run(\n    """# kept"""\n)  # gone\nf"{kept()}"\n',
            'run(\n    """# kept"""\n)\nf"{kept()}"\n',
        ),
        ("a.py", 'print "é"  # gone\n', 'print "é"\n'),
        ("a.js", "/** gone\n */\nf('// kept') // gone\n", "f('// kept')\n"),
        (
            "a.rs",
            '/// gone\nfn f() -> &str { "kept" } // gone\nfn g() {}\n',
            'fn f() -> &str { "kept" }\nfn g() {}\n',
        ),
        ("a.go", "package a // gone\n", "package a\n"),
        ("A.java", "class A {} /* gone */\n", "class A {}\n"),
        ("a.c", "#include <a.h>\nint a; // gone\nint b;\n", "#include <a.h>\nint a;\nint b;\n"),
        ("a.toml", 'a = "#kept" # gone\n', 'a = "#kept"\n'),
    ],
)
def test_remarks_are_told_from_strings(path, source, code):
    assert split_remarks(path, source)[0] == code
