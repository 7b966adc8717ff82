import os
import re
import shutil
import subprocess
import sys

import pytest
from lab_cluster import ROOT, run_ansible


def newest_python():
    """The newest ansible-core needs a newer Python than Railyard does. pyenv's shims run only the selected one."""
    for name in ("python3.15", "python3.14", "python3.13"):
        paths = [shutil.which(name)]
        if shutil.which("pyenv"):
            paths += subprocess.run(["pyenv", "whence", "--path", name], capture_output=True, text=True).stdout.split()
        for path in filter(None, paths):
            if subprocess.run([path, "-V"], capture_output=True, check=False).returncode == 0:
                return path
    return pytest.fail("The newest ansible-core needs Python 3.13 or later. Install it, and put it on PATH.")


def run(*command, **options):
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository of the files as they are now."""
    path = tmp_path_factory.mktemp("clone") / "railyard"
    shutil.copytree(
        ROOT, path, symlinks=True, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build")
    )
    run(
        "sh",
        "-ec",
        "git init -q; git add -A; git -c user.name=test -c user.email=test@localhost commit -qm all",
        cwd=path,
    )
    return path


@pytest.fixture(scope="module")
def tarball(clone):
    run("ansible-galaxy", "collection", "build", str(clone), cwd=clone.parent)
    (path,) = clone.parent.glob("*.tar.gz")
    return path


def make_environment(directory, python, requirement):
    """Returns its bin directory. It has nothing but what a user would install."""
    run(python, "-m", "venv", str(directory))
    run(directory / "bin/pip", "install", "--quiet", requirement, "netaddr")
    return directory / "bin"


def core_release(programs):
    return re.search(r"\[core (\d+\.\d+)", run(programs / "ansible", "--version"))[1]


@pytest.fixture(scope="module", params=["2.19", "newest"])
def programs(request, tmp_path_factory):
    """The bin directory of an ansible-core that does not know Railyard."""
    directory = tmp_path_factory.mktemp("core")
    if request.param == "newest":
        programs = make_environment(directory, newest_python(), "ansible-core")
        assert core_release(programs) != "2.19"
    else:
        programs = make_environment(directory, sys.executable, "ansible-core==2.19.*")
    print("ansible-core", core_release(programs))
    return programs


def install(programs, source, directory):
    """Returns the environment in which Ansible finds that copy alone, with the settings that the manual advises."""
    run(programs / "ansible-galaxy", "collection", "install", "-p", str(directory), str(source), cwd=directory)
    settings = directory / "ansible_collections/railyard/gpu/ansible.cfg"
    return {"ANSIBLE_COLLECTIONS_PATH": str(directory), "ANSIBLE_CONFIG": str(settings)}


def assert_builds_the_cluster(cluster, command, directory, **environment):
    """Only the first call meets bare hosts. Each later one has to put back a file and a part of Railyard's code."""
    removed = "/etc/security/limits.d/90-railyard.conf /usr/local/lib/railyard/*/errors.py"
    cluster.root("gpu01", f"rm -f {removed}")
    done = run_ansible([*command, "-i", str(cluster.inventory)], cwd=directory, env=os.environ | environment)
    assert done.returncode == 0, done.stdout[-3000:]
    assert "Test job: passed" in done.stdout
    assert "DEPRECATION" not in done.stdout
    cluster.root("gpu01", f"ls {removed}")


@pytest.mark.parametrize("source", ["tarball", "git"])
def test_from_ansible_galaxy(cluster, programs, clone, tarball, tmp_path, source):
    environment = install(programs, tarball if source == "tarball" else f"git+file://{clone}", tmp_path)
    assert_builds_the_cluster(cluster, [programs / "ansible-playbook", "railyard.gpu.site"], tmp_path, **environment)


def test_from_the_wheel_on_the_newest_ansible_core(cluster, clone, tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--no-build-isolation", str(clone), cwd=tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    programs = make_environment(tmp_path / "venv", newest_python(), wheel)
    # Ansible must find the wheel's collection without help from `railyard run`.
    run(programs / "ansible-playbook", "railyard.gpu.site", "--syntax-check", "-i", cluster.inventory, cwd=tmp_path)
    assert_builds_the_cluster(cluster, [programs / "railyard", "run", "site"], tmp_path)
