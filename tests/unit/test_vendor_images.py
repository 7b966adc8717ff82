"""An image keeps what already works, and a feature that is turned off goes, if it is Railyard's."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml
from builders import controller, host, plan
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.containers import enroot_files, hooks
from plugins.module_utils.host import nccl_settings
from plugins.module_utils.text import HEADER

ROOT = Path(__file__).parents[2]
AZURE = "NCCL_IB_PCI_RELAXED_ORDERING=1\nNCCL_TOPO_FILE=/opt/microsoft/ndv5/topo.xml\nNCCL_IGNORE_CPU_AFFINITY=1\n"
NAMES = st.sampled_from(["NCCL_A", "NCCL_B", "NCCL_IB_HCA"])
SETTINGS = st.dictionaries(NAMES, st.sampled_from(["1", "=x:1", ""]))


def planned(machine=None, stack=None, **variables):
    result = plan([controller(), host("gpu01", 11, machine=machine, stack=stack, **variables)])
    return result["host_plans"]["gpu01"] | {"notices": " ".join(result["notices"])}


def as_nccl_reads(text):
    found = {}
    for line in text.splitlines():
        if "=" in line and not line.startswith("#"):
            found.setdefault(*line.split("=", 1))
    return found


def as_text(settings):
    return "".join(f"{name}={value}\n" for name, value in settings.items())


@pytest.fixture
def nccl_conf(tmp_path, monkeypatch):
    """Runs the host's program on a file, with the plan for some variables."""
    monkeypatch.setattr(nccl_settings, "NCCL_CONF", tmp_path / "nccl.conf")
    monkeypatch.setattr(nccl_settings, "PLANNED", tmp_path / "nccl.json")

    def run(text, **variables):
        nccl_settings.PLANNED.write_text(json.dumps(planned(**variables)["nccl"]["settings"]))
        nccl_settings.NCCL_CONF.write_text(text)
        assert (nccl_settings.main([]), nccl_settings.main(["--check"])) == (0, 0)
        return nccl_settings.NCCL_CONF.read_text()

    return run


def test_azures_nccl_settings_stay_beside_railyards(nccl_conf):
    settings = as_nccl_reads(nccl_conf(AZURE))
    assert settings.pop("NCCL_IB_HCA").startswith("=mlx5_0:1,")
    assert settings == as_nccl_reads(AZURE)
    assert as_nccl_reads(nccl_conf(nccl_conf("") + AZURE)).items() > as_nccl_reads(AZURE).items()


def test_the_operators_settings_come_first_and_the_images_return_afterwards(nccl_conf):
    image = "NCCL_IB_HCA=mlx5\nNCCL_DEBUG=WARN\n"
    chosen = nccl_conf(image, nccl_adapters=["mlx5_3"], nccl_conf={"NCCL_DEBUG": None})
    assert as_nccl_reads(chosen) == {"NCCL_IB_HCA": "=mlx5_3:1"}
    assert as_nccl_reads(nccl_conf(chosen)) == as_nccl_reads(image)


def test_a_file_that_an_earlier_railyard_wrote_is_all_railyards(nccl_conf):
    assert "NCCL_DEBUG" not in nccl_conf(f"{HEADER}NCCL_DEBUG=INFO\n")


@given(SETTINGS, SETTINGS, st.sets(NAMES))
def test_merging_follows_the_order_of_precedence_and_settles(image, own, declared):
    merged = nccl_settings.merged(as_text(image), HEADER + as_text(own), declared)
    assert as_nccl_reads(merged) == own | {name: value for name, value in image.items() if name not in declared}
    assert nccl_settings.merged(merged, HEADER + as_text(own), declared) == merged
    assert nccl_settings.foreign_settings(merged) == image


def test_an_images_topology_file_needs_no_warning_and_reaches_containers():
    node = planned({"virtual": True}, {"foreign_nccl": as_nccl_reads(AZURE)}, enroot_enabled=True)
    assert "hides its PCIe switches" not in node["notices"]
    assert "\n/opt/microsoft/ndv5/topo.xml /opt/microsoft/ndv5/topo.xml none" in node["enroot"]["mounts"]
    at_our_path = planned(stack={"foreign_nccl": {"NCCL_TOPO_FILE": "/etc/nccl/topology.xml"}})
    assert at_our_path["nccl"]["topology_state"] == "ignored"


def test_an_images_enroot_settings_stay():
    def conf(text):
        stack = {"foreign_enroot": enroot_files.foreign_settings(text)}
        return planned(stack=stack, enroot_enabled=True)["enroot"]["conf"]

    written = conf("#ENROOT_LOGIN_SHELL y\nENROOT_MOUNT_HOME   y\nENROOT_DATA_PATH /raid/data\n")
    active = [line for line in written.splitlines() if not line.startswith("#")]
    assert "ENROOT_MOUNT_HOME y" in active
    assert not any("/raid" in line or "LOGIN_SHELL" in line for line in active)
    assert conf(written) == written


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, "ours"),
        ({"enroot": "the package's"}, "the package's"),
        ({"enroot": "ours", "enroot.dpkg-dist": "the package's"}, "the package's"),
    ],
)
def test_enroots_own_apparmor_profile_is_preferred(tmp_path, files, expected):
    tasks = yaml.safe_load((ROOT / "roles/enroot/tasks/apply.yml").read_text())
    declared = next(task["railyard.gpu.ensure"] for task in tasks if task["name"] == "Install Enroot")
    assert "/etc/apparmor.d/enroot" not in [file["path"] for file in declared["files"]]
    command = next(each for each in declared["commands"] if "dpkg-dist" in repr(each))
    for name, text in (files | {"ours": "ours"}).items():
        (tmp_path / name).write_text(text)

    def succeeds(words):
        return subprocess.run([*words[:3], tmp_path / "enroot", tmp_path / "ours"], check=False).returncode == 0

    assert succeeds(command["unless"]) or succeeds(command["run"])
    assert ((tmp_path / "enroot").read_text(), succeeds(command["unless"])) == (expected, True)


@pytest.mark.parametrize("package", ["docker-ce", "moby-engine"])
def test_an_images_docker_is_neither_replaced_nor_stopped(package):
    stack = {"packages": {package: "28"}, "hooks": [hooks.DOCKER_AT_BOOT]}
    on = planned(stack=stack, docker_enabled=True)["docker"]
    assert (on["packages"], on["marks"]) == ([package], [])
    assert planned(stack=stack)["container_toolkit"]["turned_off"] is None


def test_only_a_docker_that_railyard_installed_is_stopped():
    def stopped(before):
        marks = planned(stack={"packages": before}, docker_enabled=True)["docker"]["marks"]
        after = {"packages": {"docker.io": "26", "containerd": "1"}, "hooks": [hooks.DOCKER_AT_BOOT]}
        node = planned(stack=after | {"own_packages": [Path(mark["path"]).name for mark in marks]})
        services = (node["container_toolkit"]["turned_off"] or {}).get("services", [])
        return [service["name"] for service in services], "left running" in node["notices"]

    assert stopped({}) == (["docker.socket", "docker.service", "containerd.service"], False)
    assert stopped({"containerd": "1"}) == (["docker.socket", "docker.service"], False)
    assert stopped({"docker.io": "26", "containerd": "1"}) == ([], True)


def test_the_hooks_of_a_feature_go_with_it():
    stack = {"hooks": [*hooks.ENROOT, *hooks.TCPXO, hooks.ENROOT_AT_BOOT]}

    def removed(**variables):
        return {file["path"] for file in planned(stack=stack, **variables)["container_toolkit"]["turned_off"]["files"]}

    assert removed(tcpxo_enabled=True) == set(hooks.ENROOT)
    assert removed(enroot_enabled=True) == set(hooks.TCPXO)
    assert planned(stack=stack, enroot_enabled=True, tcpxo_enabled=True)["container_toolkit"]["turned_off"] is None


def test_other_daemons_that_railyard_installed_stop_when_unwanted():
    names = ["opensm", "lldpd", "datacenter-gpu-manager-4-core", "nvidia-imex"]

    def stopped(own):
        stack = {"packages": dict.fromkeys(names, "1"), "own_packages": own}
        stack["cached_files"] = ["/var/cache/railyard/weka-install"] if own else []
        node = planned(stack=stack, nvidia_dcgm=False, disks={"has_weka": True})
        services = (service for part in ("rdma", "nvidia", "storage") for service in node[part]["services"])
        return [service["name"] for service in services if service.get("state") == "stopped"]

    assert stopped(names) == [
        *(f"{name}.service" for name in ("opensm", "lldpd", "nvidia-dcgm", "nvidia-imex")),
        "weka-agent",
    ]
    assert stopped([]) == []


def test_an_empty_switch_means_its_default():
    assert planned(docker_enabled=True, container_toolkit_enabled=None)["docker"]["has_gpus"]
    roles = ("docker", "tcpxo", "enroot", "pyxis", "container_toolkit", "base", "nvidia", "rdma")
    assert not [path for role in roles for path in ROOT.glob(f"roles/{role}/tasks/*") if "| bool" in path.read_text()]


def test_a_former_nfs_server_is_told_of_its_exports():
    assert "exportfs -ra" in planned(stack={"hooks": ["/var/lib/nfs/railyard-exported"]})["notices"]


def test_a_proxys_password_in_enroots_settings_is_warned_of_and_not_repeated():
    notices = planned(enroot_enabled=True, enroot_conf={"https_proxy": "http://me:sesame@proxy:3128"})["notices"]
    assert ("every user can read" in notices, "sesame" in notices) == (True, False)


@pytest.mark.parametrize(("option", "warns"), [("some_secret=sesame", True), ("auth_token_path=/root/token", False)])
def test_a_secret_among_mount_options_is_warned_of_and_not_repeated(option, warns):
    mount = {"path": "/w", "type": "weka", "source": "backend/default", "options": [option]}
    notices = planned(storage_mounts=[mount])["notices"]
    assert ("every user can read" in notices, "sesame" in notices) == (warns, False)
