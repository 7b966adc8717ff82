"""The real apt, in a root of its own: what it can install, and its locks."""

import shutil
import subprocess
import sys
from contextlib import contextmanager

import nvidia_stand_ins
import pytest
from builders import bare_host, controller, plan

from plugins.module_utils import programs
from plugins.module_utils.errors import Refusal
from plugins.module_utils.host import apt_sources, apt_trial, packages
from railyard.lab.stand_ins.apt import Package, write_tree

pytestmark = pytest.mark.skipif(not shutil.which("apt-get"), reason="needs apt")

PIN = "Package: slurm*\nPin: release o=Ubuntu\nPin-Priority: {}\n"
HOLDER = (
    "import fcntl, sys; file = open(sys.argv[1], 'w'); fcntl.lockf(file, fcntl.LOCK_EX); print(flush=True); input()"
)


@pytest.fixture
def root(tmp_path, monkeypatch):
    """A fresh host: it has a source, and no lists."""
    stanzas = [package.control() for package in nvidia_stand_ins.ubuntu_driver("580.178.04")]
    stanzas.append(Package("slurm-example", "1").control() + "Installed-Size: 3145728\n")
    index = "\n".join(f"{stanza}Filename: any.deb\nSize: 1048576\nSHA256: {'0' * 64}\n" for stanza in stanzas)
    checksum = subprocess.run(["sha256sum"], input=index, text=True, capture_output=True, check=True).stdout[:64]
    release = f"Origin: Ubuntu\nDate: Thu, 25 Apr 2024 15:10:33 UTC\nSHA256:\n {checksum} {len(index)} Packages\n"
    folders = (
        "etc/apt/preferences.d",
        "etc/apt/apt.conf.d",
        "var/lib/apt/lists/partial",
        "var/cache/apt/archives/partial",
    )
    write_tree(
        tmp_path,
        {
            "archive/Packages": index,
            "archive/Release": release,
            "etc/apt/sources.list": f"deb [trusted=yes] copy:{tmp_path}/archive ./\n",
            "var/lib/dpkg/status": "Package: example\nStatus: install ok installed\nVersion: 1\nArchitecture: all\n",
            "apt.conf": f'Dir "{tmp_path}";\nDir::State::status "{tmp_path}/var/lib/dpkg/status";\n'
            f'APT::Sandbox::User "root";\nDPkg::Options:: "--admindir={tmp_path}/var/lib/dpkg";\n'
            f'APT::Update::Post-Invoke-Success:: "touch {tmp_path}/stamp";\n',
        },
    )
    for folder in folders:
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "apt.conf"))
    monkeypatch.setattr(apt_sources, "APT", tmp_path / "etc/apt")
    return tmp_path


def ask(*names, **more):

    return apt_trial.ask(
        {"packages": list(names), "from_components": [], "components": [], "proxy": "", "pin": ""} | more
    )


def test_a_host_without_lists_is_asked_with_fresh_ones_and_keeps_none(root):
    before = sorted(root.rglob("*"))
    answer = ask("slurm-example")
    assert (answer["problem"], answer["unknown"], answer["asked"]) == (None, None, ["slurm-example"])
    assert (answer["download_mib"], answer["install_mib"]) == pytest.approx((1, 3072), abs=1)
    assert sorted(root.rglob("*")) == before


def test_an_images_pin_is_named_and_railyards_own_comes_before_it(root):
    pin = root / "etc/apt/preferences.d/slurm-repository-pin-990"
    pin.write_text(PIN.format(-1))
    answer = ask("slurm-example")
    assert (answer["problem"], answer["pin_files"]) == (
        "Package 'slurm-example' has no installation candidate",
        [str(pin)],
    )
    assert ask("slurm-example", pin=PIN.format(500))["problem"] is None


def test_unmet_dependencies_and_unknown_names_are_given_in_apts_words(root):
    problem = ask(f"linux-modules-nvidia-580-server-open-{nvidia_stand_ins.OLD_KERNEL}")["problem"]
    assert "Depends: nvidia-kernel-common-580-server (<= 580.65.06-1)" in problem
    assert ask("no-such-package")["problem"] == "Unable to locate package no-such-package"


def test_the_signed_driver_can_be_installed_on_an_old_kernel(root):
    machine = {"os": "ubuntu", "os_version": "24.04", "kernel": nvidia_stand_ins.OLD_KERNEL, "secure_boot": True}
    names = plan([controller(), bare_host(machine=machine)])["hosts"]["gpu01"]["gpu"]["driver_packages"]
    programs.output_of(["apt-get", "update"])
    programs.output_of(["apt-get", "--simulate", "install", *names])


def test_an_archive_that_cannot_be_read_gives_no_verdict(root):
    shutil.rmtree(root / "archive")
    answer = ask("slurm-example")
    assert answer["problem"] is None
    assert "Failed to fetch" in answer["unknown"]


def test_packages_of_a_component_that_is_still_off_are_not_asked_about(root):
    (root / "etc/apt/sources.list").write_text("deb file:/nowhere noble main\n")
    answer = ask(from_components=["no-such-package"], components=["restricted"])
    assert (answer["asked"], answer["problem"], answer["unknown"]) == ([], None, None)


def test_a_disabled_source_is_not_the_hosts(root):
    stanzas = "Types: deb\nURIs: file:/off\nEnabled: no\n\nTypes: deb\nURIs: http://user:secret@localhost/on/\n"
    write_tree(root, {"etc/apt/sources.list.d/site.sources": stanzas})
    assert apt_sources.foreign_urls() == ["http://localhost/on"]


@contextmanager
def locked(path, monkeypatch=None):
    """With `monkeypatch`, the other process lets go once a program has run into the lock."""
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER, path], **streams) as holder:
        holder.stdout.readline()
        outcomes, run = [], programs.run

        def run_then_let_go(*arguments):
            outcomes.append(run(*arguments))
            holder.kill()
            holder.wait()
            return outcomes[-1]

        if monkeypatch:
            monkeypatch.setattr(programs, "run", run_then_let_go)
        try:
            yield outcomes
        finally:
            holder.kill()


def test_an_update_waits_for_the_lock_of_the_lists(root, monkeypatch):
    with locked(root / "var/lib/apt/lists/lock", monkeypatch) as outcomes:
        packages.update_lists()
    assert [outcome.status for outcome in outcomes] == [100, 0]


@pytest.mark.skipif(subprocess.getoutput("id -u") != "0", reason="dpkg wants root")
def test_a_hold_waits_for_dpkgs_lock(root, monkeypatch):
    (root / "var/lib/dpkg/updates").mkdir()
    with locked(root / "var/lib/dpkg/lock-frontend", monkeypatch) as outcomes:
        packages.hold(["example"])
    assert [outcome.status for outcome in outcomes] == [100, 0]
    assert "Status: hold" in (root / "var/lib/dpkg/status").read_text()


def test_a_lock_that_is_never_given_up_ends_in_apts_error(root, monkeypatch):
    monkeypatch.setattr(packages, "LOCK_SECONDS", 0)
    with locked(root / "var/lib/apt/lists/lock"), pytest.raises(Refusal, match="Could not get lock"):
        packages.update_lists()


def test_whoever_holds_dpkgs_lock_counts_as_apt(tmp_path, monkeypatch):
    monkeypatch.setattr(packages, "DPKG_LOCKS", [tmp_path / "lock"])
    monkeypatch.setattr(programs, "run", lambda argv: programs.Outcome(1, "", ""))
    with locked(tmp_path / "lock"):
        assert not packages.apt_is_free()
    assert packages.apt_is_free()
