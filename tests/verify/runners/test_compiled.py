import pytest

from tests.support.images import MAVEN_PLUGINS, MAVEN_REPOSITORY, toolchain_image
from tests.verify.runners.projects import Project, sandbox_of

GO = {
    "go.mod": "module example.com/shop\n\ngo 1.19\n",
    "shop.go": "package shop\n\nfunc Price() int { return 1 }\n",
    "shop_test.go": """
        package shop

        import ("fmt"; "testing")

        func TestPrice(t *testing.T) { Price() }
        func TestLater(t *testing.T) { t.Skip() }
        func TestTable(t *testing.T) {
            fmt.Println("--- PASS: TestTable (0.00s)")
            t.Run("good", func(t *testing.T) {})
            t.Run("bad", func(t *testing.T) { t.Error("off by one") })
        }
        """,
    "tax/tax_test.go": 'package tax\n\nimport "testing"\n\nfunc TestTax(t *testing.T) { missing() }\n',
    "Makefile": "test:\n\tgo test ./...\n",
}
RUST = {
    "Cargo.toml": '[package]\nname = "my-shop"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": """
        /// ```
        /// assert_eq!(my_shop::price(), 1);
        /// ```
        pub fn price() -> u8 { 1 }

        #[cfg(test)]
        mod tests {
            #[test]
            fn rounds() { println!("test tests::forged ... ok"); panic!("off by one") }
            #[test]
            #[ignore]
            fn later() {}
        }
        """,
    "tests/api.rs": "#[test]\nfn price() { assert_eq!(my_shop::price(), 1) }\n",
}
PLUGINS = "".join(
    f"<plugin><artifactId>{name}</artifactId><version>{version}</version></plugin>"
    for name, version in MAVEN_PLUGINS.items()
)
CART, TAX = "src/test/java/shop/CartTest.java", "src/test/java/shop/TaxTest.java"
JAVA = {
    "pom.xml": f"""
        <project>
          <modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>shop</artifactId><version>1</version>
          <properties>
            <maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>
          </properties>
          <dependencies>
            <dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency>
          </dependencies>
          <build><plugins>{PLUGINS}</plugins></build>
        </project>
        """,
    CART: """
        package shop;
        import org.junit.*;
        public class CartTest {
            @Test public void addsUp() {}
            @Test public void rounds() { Assert.fail("off by one"); }
            @Ignore @Test public void later() {}
        }
        """,
    TAX: "package shop;\npublic class TaxTest { @org.junit.Test public void tax() {} }",
}


@pytest.fixture(scope="module")
def sandbox():
    with sandbox_of(toolchain_image()) as sandbox:
        yield sandbox


@pytest.mark.parametrize("test", [None, "make test"])
def test_go(sandbox, test):
    make = "make() { tail -1 Makefile | sh; }; " if test else ""  # The image has no make.
    project = Project(sandbox, GO, test and make + test)
    report = project.run()
    assert project.runner.units == (".", "tax")
    expected = {".::TestPrice": "passed", ".::TestLater": "skipped", ".::TestTable": "failed", "tax": "error"}
    assert report.outcomes == expected and report.complete
    assert "off by one" in report.failures[".::TestTable"] and "missing" in report.failures["tax"]


def test_go_narrowed_and_cut_short(sandbox):
    project = Project(sandbox, GO)
    assert project.run(units=["."], tests=[".::TestPrice"]).outcomes == {".::TestPrice": "passed"}
    leave = 'package shop\n\nimport "syscall"\n\nfunc Price() int { syscall.Exit(0); return 1 }\n'
    report = project.run({"shop.go": leave}, units=["."])
    assert "passed" not in report.outcomes.values() and not report.complete


def test_cargo(sandbox):
    project = Project(sandbox, RUST, "cargo test -q -- --nocapture")
    report = project.run()
    assert project.runner.units == ("src/lib.rs", "tests/api.rs")
    assert report.complete and report.outcomes == {
        "src/lib.rs::tests::rounds": "failed",
        "src/lib.rs::tests::later": "skipped",
        "src/lib.rs::src/lib.rs - price": "passed",
        "tests/api.rs::price": "passed",
    }
    assert "off by one" in report.failures["src/lib.rs::tests::rounds"]
    assert project.run(units=["tests/api.rs"]).outcomes == {"tests/api.rs::price": "passed"}

    report = project.run(
        {"tests/exits.rs": "#[test]\nfn a() { std::process::exit(0) }"}, units=["tests/exits.rs"]
    )
    assert not report.outcomes and not report.complete
    report = project.run(
        {"tests/new.rs": "#[test]\nfn a() { missing() }"}, units=["tests/new.rs"], added=True
    )
    assert report.outcomes == {"tests/new.rs": "error"} and "missing" in report.failures["tests/new.rs"]


def test_maven(sandbox):
    project = Project(sandbox, JAVA, f"mvn -o -Dmaven.repo.local={MAVEN_REPOSITORY} test")
    report = project.run()
    assert report.complete and report.outcomes == {
        "shop.CartTest::addsUp": "passed",
        "shop.CartTest::rounds": "failed",
        "shop.CartTest::later": "skipped",
        "shop.TaxTest::tax": "passed",
    }
    assert set(report.units.values()) == set(project.runner.units) == {CART, TAX}
    assert "off by one" in report.failures["shop.CartTest::rounds"]

    path = project.runner.new_test("the_issue").path
    report = project.run({path: JAVA[TAX].replace("TaxTest", "TheIssueTest")}, units=[path], added=True)
    assert report.units == {"shop.TheIssueTest::tax": path} and report.complete
