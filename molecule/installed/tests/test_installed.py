import os
import shutil
import subprocess
import sys

import pytest
from lab_cluster import ROOT, run_ansible


def newest_python():
    """The newest ansible-core needs 3.12. A version manager's shim may be there and not run."""
    names = (name for name in ("python3.14", "python3.13", "python3.12") if shutil.which(name))
    working = (name for name in names if subprocess.run([name, "-V"], capture_output=True, check=False).returncode == 0)
    return next(working, sys.executable)


def run(*command, **options):
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository of the files as they are now."""
    path = tmp_path_factory.mktemp("clone") / "railyard"
    shutil.copytree(ROOT, path, symlinks=True, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info"))
    run(
        "sh",
        "-ec",
        "git init -q; git add -A; git -c user.name=test -c user.email=test@localhost commit -qm all",
        cwd=path,
    )
    return path


def assert_builds_the_cluster(cluster, command, directory, **environment):
    cluster.root("gpu01", "rm -f /etc/security/limits.d/90-railyard.conf /usr/local/lib/railyard/*/errors.py")
    done = run_ansible([*command, "-i", str(cluster.inventory)], cwd=directory, env=os.environ | environment)
    assert done.returncode == 0, done.stdout[-3000:]
    assert "Test job: passed" in done.stdout
    assert "DEPRECATION" not in done.stdout


@pytest.mark.parametrize("source", ["tarball", "git"])
def test_from_ansible_galaxy(cluster, clone, tmp_path, source):
    name = f"git+file://{clone}"
    if source == "tarball":
        run("ansible-galaxy", "collection", "build", str(clone), cwd=tmp_path)
        (name,) = tmp_path.glob("*.tar.gz")
    run("ansible-galaxy", "collection", "install", "-p", str(tmp_path), str(name), cwd=tmp_path)
    assert_builds_the_cluster(
        cluster, ["ansible-playbook", "railyard.gpu.site"], tmp_path, ANSIBLE_COLLECTIONS_PATH=str(tmp_path)
    )


def test_from_the_wheel_on_the_newest_ansible_core(cluster, clone, tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--no-build-isolation", str(clone), cwd=tmp_path)
    run(newest_python(), "-m", "venv", str(tmp_path / "venv"))
    run(tmp_path / "venv/bin/pip", "install", "-q", *tmp_path.glob("*.whl"))
    print(run(tmp_path / "venv/bin/ansible", "--version").splitlines()[0])
    assert_builds_the_cluster(cluster, [tmp_path / "venv/bin/ansible-playbook", "railyard.gpu.site"], tmp_path)
    assert_builds_the_cluster(cluster, [tmp_path / "venv/bin/railyard", "run", "site"], tmp_path)
