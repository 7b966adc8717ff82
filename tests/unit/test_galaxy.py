"""The collection as Galaxy and the community's tools see it."""

import json
import subprocess
import tarfile

import pytest

from tools import galaxy_import, sanity
from tools.collection import ROOT, build_tarball, program, roles


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    return build_tarball(tmp_path_factory.mktemp("tarball"))


def test_galaxys_importer_accepts_the_tarball_and_reads_all_its_documentation(tarball):
    outcome = galaxy_import.run_importer(tarball)
    assert outcome.returncode == 0, outcome.stdout[-3000:]
    complaints = [line for line in outcome.stdout.splitlines() if line.startswith(("ERROR", "WARNING"))]
    assert [line for line in complaints if "Ignore files skip ansible-test sanity tests" not in line] == []
    contents = json.loads(tarball.with_name("importer_result.json").read_text())["docs_blob"]["contents"]
    with_readme = {item["content_name"] for item in contents if item["readme_html"]}
    assert with_readme == {role.name for role in roles()}
    documented = {item["content_name"] for item in contents if item["content_type"] == "module" and item["doc_strings"]}
    assert documented == {path.stem for path in ROOT.glob("plugins/modules/*.py")}


def test_the_tarball_holds_no_private_or_development_files(tarball):
    with tarfile.open(tarball) as archive:
        top_level = {name.partition("/")[0] for name in archive.getnames()}
    assert {name for name in top_level if not name.endswith((".md", ".rst"))} == {
        *("MANIFEST.json", "FILES.json", "LICENSE", "ansible.cfg", "execution-environment.yml", "site.yml"),
        *("changelogs", "docs", "inventories", "meta", "playbooks", "plugins", "roles", "tests"),
    }


@pytest.mark.parametrize("check", [["lint"], ["lint-changelog-yaml", "--strict", "changelogs/changelog.yaml"]])
def test_the_changelog_has_the_communitys_format(check):
    done = subprocess.run([program("antsibull-changelog"), *check], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("path", "code", "message", "is_excused"),
    [
        ("plugins/modules/a.py", "pylint:disallowed-name", 'Disallowed name "_"', True),
        ("plugins/modules/a.py", "pylint:disallowed-name", 'Disallowed name "foo"', False),
        ("plugins/module_utils/a.py", "pylint:ansible-bad-function", "Call module.log instead of builtins.print", True),
        ("plugins/modules/a.py", "pylint:ansible-bad-function", "Call module.log instead of builtins.print", False),
        ("plugins/modules/a.py", "validate-modules:invalid-documentation", "Invalid author", False),
    ],
)
def test_the_sanity_test_excuses_only_the_findings_that_it_describes(path, code, message, is_excused):
    excused, faults = sanity.sort_out([sanity.Finding(path, 1, code, message)])
    assert (len(excused), len(faults)) == ((1, 0) if is_excused else (0, 1))
