"""Maven projects."""

import posixpath
import re
import shlex

from workup.core.files import Change
from workup.environments.project import named
from workup.environments.recipes.recipe import Recipe, first_version

_RELEASES = (8, 11, 17, 21, 25)
_DECLARED = r"<(?:maven\.compiler\.(?:release|source|target)|java\.version|release)>(?:1\.)?(\d{1,3})<"
_TIDY = """
find . -path '*/target/surefire-reports' -prune -exec rm -r {} +
# These name the mirror that each file came from. Offline Maven refuses a file from one that it does not know.
find "$HOME/.m2" \\( -name _remote.repositories -o -name '*.lastUpdated' \\) -delete 2>/dev/null || true
"""
_OFFLINE = """
mkdir -p "$HOME/.m2"
[ -e "$HOME/.m2/settings.xml" ] ||
    echo '<settings><offline>true</offline></settings>' > "$HOME/.m2/settings.xml"
"""


class Maven(Recipe):
    name = "Maven"
    sources = (".java", ".kt", ".scala")
    manifests = ("pom.xml", ".mvn/*")
    programs = ("mvn", "mvnw")
    images = "maven"

    def base_image(self) -> str:
        declared = re.findall(_DECLARED, self.project.text("pom.xml"))
        wanted = int(first_version(*declared) or 21)
        release = next((release for release in _RELEASES if release >= wanted), wanted)
        return f"docker.io/library/maven:3-eclipse-temurin-{release}"

    def install(self) -> str:
        # Surefire fetches its JUnit or TestNG provider only when it has a test to run.
        tests = named(self.project.paths, ("src/test/*Test.java", "src/test/*Tests.java"))
        one_a_module = {path.partition("src/test/")[0]: posixpath.basename(path) for path in tests}
        only = [f"-Dtest={','.join(one_a_module.values())}"] if tests else []
        lenient = ["-Dmaven.test.failure.ignore", "-DfailIfNoTests=false"]
        test = shlex.join(["mvn", "-B", "test", *only, *lenient, "-Dsurefire.failIfNoSpecifiedTests=false"])
        return f'{test} ${{MAVEN_SETTINGS:+-s "$MAVEN_SETTINGS"}}\n{_TIDY}'

    def warm(self) -> str:
        return f"{_OFFLINE}mvn -B -o -q test-compile || true"

    def rebuild(self, change: Change) -> str:
        # `mvn test` compiles what changed, but leaves a deleted resource on the class path.
        deleted = named((path for path, file in change.items() if file is None), ("src/*",))
        modules = sorted({path.partition("src/")[0] for path in deleted})
        stale = [f"./{module}target/{name}" for module in modules for name in ("classes", "test-classes")]
        return shlex.join(["rm", "-rf", *stale]) if stale else ""
