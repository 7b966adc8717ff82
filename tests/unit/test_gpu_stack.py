"""The version plan. The rules in the property test are written out anew, and read none of Railyard's tables."""

import re

import pytest
from builders import bare_host, controller, gpu_nodes, host, memory, plan, settings
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from plugins.module_utils.host import apt_sources, gpu_settings
from plugins.module_utils.versions import dkms
from plugins.plugin_utils import values
from plugins.plugin_utils.planning import schema
from plugins.plugin_utils.summary import preflight_lines
from railyard.lab.host.hardware import write_files

UBUNTU = {"os": "ubuntu", "os_version": "24.04", "kernel": "6.8.0-50-generic"}
DEBIAN = {"os": "debian", "os_version": "13", "kernel": "6.12.1-amd64"}
GPUS = {"a100": "20b2", "h100": "2330", "h200": "2335", "l40s": "26b9", "b200": "2901", "b300": "3182", "gb200": "2941"}
OURS = {
    "format": 1,
    "origin": "nvidia",
    "branch": 580,
    "modules": "open",
    "version": None,
    "upgrading": False,
    "installing": False,
}


def server(model, system=UBUNTU, machine=None, **variables):
    nvswitches = {"a100": 6, "h100": 4, "h200": 4}.get(model, 0)
    node = bare_host(device_id=GPUS[model], machine=system | {"nvswitches": nvswitches} | (machine or {}), **variables)
    node.machine["adapters"][0]["manages_nvlink"] = model in ("b200", "b300")
    return node


def planned(node):
    return plan([controller(), node])


def stack(node):
    result = planned(node)
    assert not result["problems"]
    return result["hosts"]["gpu01"]["gpu"]


def test_nothing_named_on_ubuntu():
    chosen = stack(server("h100"))
    assert chosen["driver_packages"] == [
        "nvidia-utils-580-server",
        "nvidia-headless-580-server-open",
        "linux-headers-6.8.0-50-generic",
    ]
    assert chosen["companions"] == ["nvidia-fabricmanager-580", "libnvidia-nscq-580"]
    assert chosen["toolkit_packages"] == ["cuda-toolkit-13-0"]
    assert chosen["nccl_packages"] == ["libnccl2=*+cuda13.*", "libnccl-dev=*+cuda13.*"]
    assert "datacenter-gpu-manager-4-cuda13" in chosen["packages"]


def test_nothing_named_on_debian_and_on_blackwell():
    debian = stack(server("h100", DEBIAN))
    assert debian["pinning_packages"] + debian["driver_packages"][:2] == [
        "nvidia-driver-pinning-595",
        "nvidia-kernel-open-dkms",
        "nvidia-driver-cuda",
    ]
    b200 = stack(server("b200"))
    assert (b200["driver_packages"][0], b200["modules"]) == ("nvidia-open-580", ["ib_umad"])
    assert b200["companions"] + b200["packages"][:1] == ["nvidia-fabricmanager", "libnvidia-nscq", "libnvsdm", "nvlsm"]


def test_gb200_on_arm_gets_imex_with_its_racks_peers():
    result = planned(server("gb200", machine={"architecture": "aarch64"}, nvidia_nvlink_domain="rack1"))
    node = result["hosts"]["gpu01"]
    assert node["gpu"]["companions"] == ["nvidia-imex-580"]
    assert result["nvlink_domains"] == {"rack1": ["192.0.2.11"]}
    assert "/ubuntu2404/sbsa\n" in node["repositories"]["files"][0]["content"]


def test_a_newer_kernel_that_waits_for_a_reboot_gets_its_module_too():
    assert stack(server("h100", stack={"newest_kernel": "6.8.0-60-generic"}))["kernels"] == [
        "6.8.0-50-generic",
        "6.8.0-60-generic",
    ]


def test_preflight_prints_the_plan_once_for_nodes_alike():
    nodes = [bare_host(f"gpu0{number}", 10 + number, machine=UBUNTU) for number in (1, 2)]
    lines = preflight_lines(plan([controller(), *nodes]))
    table = lines[lines.index("GPU stack of gpu01, gpu02") + 1 :][:6]
    assert [row.split()[0] for row in table] == ["Driver", "Fabric", "DCGM", "CUDA", "NCCL", "RDMA"]
    assert re.match(r"Driver \| 580, open, from distribution +\| nvidia-utils-580-server ", table[0])


@pytest.mark.parametrize(
    ("node", "cause", "fix"),
    [
        (
            server("b200", nvidia_driver_modules="proprietary"),
            "does not run on the proprietary",
            "nvidia_driver_modules: open",
        ),
        (server("h100", nvidia_driver_branch=570, cuda_version="13.0"), "needs driver 580", 'cuda_version: "12.9"'),
        (server("b300", nvidia_driver_branch=570), "B300 needs driver 580", "nvidia_driver_branch: 580"),
        (server("h100", DEBIAN, nvidia_driver_branch=580), "no driver 580", "nvidia_driver_branch: 590"),
        (server("h100", DEBIAN, {"secure_boot": True}), "Secure Boot", "nvidia_mok_enrolled"),
        (
            server("h100", UBUNTU, {"secure_boot": True}, nvidia_driver_origin="nvidia"),
            "Secure Boot",
            "origin: distribution",
        ),
        (server("h100", UBUNTU, {"virtual": True}, nvidia_disable_acs=True), "needs ACS", "Remove nvidia_disable_acs"),
        (server("h100", rdma_gpudirect="peermem"), "does not load on the inbox", "dmabuf"),
        (server("h100", rdma_stack="doca"), "names no release", "rdma_doca_version"),
        (server("h100", UBUNTU, {"architecture": "ppc64le"}), "no driver packages", "Install the driver yourself"),
    ],
)
def test_what_cannot_work_is_refused_with_the_nearest_choice(node, cause, fix):
    (problem,) = planned(node)["problems"]
    assert cause in problem
    assert fix in problem


def test_mixed_vendors_are_refused():
    node = server("h100")
    node.machine["gpus"][0]["vendor"] = "1002"
    assert "not NVIDIA's (vendor 1002)" in planned(node)["skipped_hosts"]["gpu01"]


def test_pitfall_dcgm_3_is_refused_on_580_and_drains_nothing():
    first = plan([controller(), *gpu_nodes(3)])
    nodes = [*gpu_nodes(2), host("gpu03", 13, stack={"packages": {"datacenter-gpu-manager": "1:3.3.9"}})]
    result = plan([controller(), *nodes], memory(first))
    assert "Its DCGM 3 fails on driver 580" in result["skipped_hosts"]["gpu03"]
    assert result["drain"] == {}


def test_pitfall_an_adopted_driver_with_another_fabric_manager_takes_no_jobs():
    split = host("gpu01", 11, stack={"packages": {"nvidia-fabricmanager-580": "580.12-1"}})
    assert "is 580.12-1, and its driver 580.1" in planned(split)["skipped_hosts"]["gpu01"]
    assert not planned(host("gpu01", 11, stack={"packages": {"nvidia-fabricmanager-580": "580.1-1"}}))["skipped_hosts"]


def test_an_unknown_gpu_is_a_warning_until_it_is_described():
    assert "does not know the GPU 10de:ffff" in " ".join(
        planned(bare_host(device_id="ffff", machine=UBUNTU))["notices"]
    )
    model = {"device_id": "0xFFFF", "type": "next", "min_branch": 610}
    described = bare_host(device_id="ffff", machine=UBUNTU, nvidia_gpu_models=[model])
    assert "does not know" not in " ".join(planned(described)["notices"])
    assert stack(described)["driver"]["branch"] == 620


def test_a_working_driver_is_never_replaced():
    for state in ({}, {"driver_choice": OURS}):
        result = planned(host("gpu01", 11, stack=state, nvidia_driver_branch=595, machine=UBUNTU))
        assert result["hosts"]["gpu01"]["gpu"]["driver"]["branch"] == 580
        assert not result["hosts"]["gpu01"]["gpu"]["installing"]
        assert "the change to 595, open, from distribution is pending" in " ".join(result["notices"])


def test_an_adopted_driver_brings_no_new_repository():
    node = planned(host("gpu01", 11))["hosts"]["gpu01"]
    assert node["repositories"] == {"downloads": [], "commands": [], "files": [], "components": ["contrib"]}
    assert node["gpu"]["driver_packages"] + node["gpu"]["toolkit_packages"] + node["gpu"]["modprobe_lines"] == []


def test_a_missing_driver_is_a_fault_only_once_it_should_be_there():
    nodes = [controller(), server("h100")]
    assert plan(nodes)["nodes"][1]["definition"] == {}
    assert "not yet knowable" in " ".join(plan(nodes, second={"second_pass": True, "check_mode": True})["notices"])
    assert "does not answer" in plan(nodes, second={"second_pass": True})["skipped_hosts"]["gpu01"]
    assert "does not answer" in planned(server("h100", stack={"has_nvidia_smi": True}))["skipped_hosts"]["gpu01"]
    assert stack(server("h100", stack={"has_nvidia_smi": True, "driver_choice": OURS | {"installing": True}}))[
        "installing"
    ]


WISHES = st.fixed_dictionaries(
    {},
    optional={
        "nvidia_driver_branch": st.sampled_from([470, 535, 550, 570, 575, 580, 590, 595, 610, 620, 700]),
        "nvidia_driver_modules": st.sampled_from(["open", "proprietary"]),
        "nvidia_driver_origin": st.sampled_from(["distribution", "nvidia"]),
        "cuda_version": st.sampled_from(["none", "11.8", "12.4", "12.6", "12.8", "12.9", "13.0", "13.3", "14.0"]),
        "rdma_stack": st.sampled_from(["inbox", "doca"]),
        "rdma_gpudirect": st.sampled_from(["dmabuf", "peermem"]),
    },
)
SERVERS = st.tuples(
    st.sampled_from(sorted(GPUS)),
    st.sampled_from([UBUNTU, DEBIAN]),
    st.fixed_dictionaries(
        {"architecture": st.sampled_from(["x86_64", "aarch64"]), "secure_boot": st.sampled_from([False] * 4 + [True])}
    ),
)


@hypothesis_settings(max_examples=600)
@given(SERVERS, WISHES)
def test_no_accepted_combination_breaks_a_rule(hardware, wishes):
    model, system, machine = hardware
    result = planned(server(*hardware, rdma_doca_version="3.2.3", **wishes))
    if result["problems"]:
        return
    node = result["hosts"]["gpu01"]
    chosen = node["gpu"]
    origin, branch, modules = (chosen["driver"][key] for key in ("origin", "branch", "modules"))
    names = " ".join(chosen["driver_packages"] + chosen["companions"] + chosen["packages"])
    blackwell = model in ("b200", "b300", "gb200")
    for part, value in (("origin", origin), ("branch", branch), ("modules", modules)):
        assert wishes.get(f"nvidia_driver_{part}", value) == value
    assert branch >= {"h100": 525, "h200": 550, "b200": 570, "gb200": 570, "b300": 580}.get(model, 450)
    assert modules == "open" or not (blackwell or branch >= 620)
    assert ("open" in names) == (modules == "open")
    assert ("nvidia-fabricmanager" in names) == (model not in ("l40s", "gb200"))
    assert ("nvlsm" in names) == (model in ("b200", "b300"))
    assert ("nvidia-imex" in names) == (model == "gb200")
    assert "nvlsm" not in names or origin == "nvidia"
    assert "libnvsdm" not in names or machine["architecture"] == "x86_64"
    assert not machine["secure_boot"] or "linux-modules-nvidia-" in names
    assert chosen["pinning_packages"] == [f"nvidia-driver-pinning-{branch}"] * (origin == "nvidia")
    assert all(
        name.endswith(f"-{branch}") == (origin == "distribution" or branch < 580) for name in chosen["companions"]
    )
    if system is DEBIAN:
        assert branch >= 590 if origin == "nvidia" else (branch, chosen["companions"]) == (550, [])
    elif origin == "nvidia":
        assert chosen["driver_packages"][0].endswith(f"-{branch}") == (branch < 590)
    for major, minor in re.findall(r"cuda-toolkit-(\d+)-(\d+)", " ".join(chosen["toolkit_packages"])):
        assert wishes.get("cuda_version", f"{major}.{minor}") == f"{major}.{minor}"
        assert branch >= {"12": 525, "13": 580}[major]
        assert (int(major), int(minor)) >= (12, 8) or not blackwell
    assert branch >= 580 or "cuda13" not in " ".join(chosen["nccl_packages"])
    assert set(re.findall(r"manager-4-cuda(\d+)", names)) <= {"13" if branch >= 580 else "12"}
    assert "nvidia_peermem" not in chosen["modules"] or node["rdma"]["stack"] == "doca"
    assert wishes.get("rdma_gpudirect") != "dmabuf" or modules == "open"


@given(SERVERS, WISHES)
def test_the_choices_that_refusals_offer_lead_to_a_plan(hardware, wishes):
    wishes = {name: value for name, value in wishes.items() if not name.startswith("rdma")}
    for _ in ("driver", "toolkit"):
        problems = " ".join(planned(server(*hardware, **wishes))["problems"])
        wishes |= dict(re.findall(r'(nvidia_driver_\w+|cuda_version): "?(\w+(?:\.\d+)?)', problems))
    assert all("Turn Secure Boot off" in problem for problem in planned(server(*hardware, **wishes))["problems"])


@pytest.mark.parametrize(
    ("typed", "read"), [(12.8, "12.8"), (13.0, "13.0"), ("12.10", "12.10"), (600, "600"), (12.10, None), (True, None)]
)
def test_versions_and_watts_without_quotes(typed, read):
    problems = []
    assert schema.normalise("name", typed, {"type": "raw"}, problems) == read
    assert bool(problems) == (read is None)


@pytest.mark.parametrize(
    "variables",
    [
        {"cuda_version": "13"},
        {"nccl_version": "2.30.7 --force"},
        {"nvidia_kernel": "6.8\n"},
        {"nvidia_power_limit": "lots"},
        {"nvidia_repository_url": "https://user:secret@mirror/cuda"},
        {"nvidia_repository_url": "http://mirror\nTrusted: yes"},
        {"nvidia_nvlink_domain": "a Nodes=b"},
        {"nvidia_gpu_models": [{"device_id": "10de:2330", "type": "x"}]},
        {"slurm_switches": ["leaf 1"]},
        {"rdma_ipoib_networks": ["10.2.0"]},
    ],
)
def test_a_malformed_value_is_named(variables):
    (problem,) = values.check_host_values(settings(**variables))
    assert problem.cause.startswith(next(iter(variables)))
    assert "secret" not in problem.cause


def test_settings_that_differ_become_commands():
    report = "0, Enabled, Default, 630.00, 700, 200, 700\n1, Disabled, Exclusive_Process, 700.00, 700, 200, 700\n"
    commands = gpu_settings.gpu_commands(report, {"compute_mode": "default", "power_limit": "90%"})
    assert [" ".join(command[1:]) for command in commands] == ["-i 1 -pm 1", "-i 1 -c DEFAULT", "-i 1 -pl 630"]
    with pytest.raises(SystemExit, match="Choose 200 to 700 W"):
        gpu_settings.gpu_commands(report, {"compute_mode": "default", "power_limit": "90"})


def test_acs_is_turned_off_on_the_bridges_that_have_it_on(tmp_path, monkeypatch):
    for number, pci_class in enumerate(["0x060400", "0x060400", "0x060400", "0x030200"]):
        write_files(tmp_path / f"bus/pci/devices/0000:0{number}:00.0", **{"class": pci_class})
    write_files(tmp_path, setpci="#!/bin/sh\ncase $2 in *:01:*) echo 0000;; *:02:*) exit 1;; *) echo 001d;; esac")
    (tmp_path / "setpci").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert gpu_settings.acs_commands(tmp_path) == [["setpci", "-s", "0000:00:00.0", "ECAP_ACS+0x6.w=0000"]]


def test_components_are_added_once_to_either_kind_of_source():
    for before, after in [
        (
            "deb http://m/debian trixie main # x\n# deb http://m main\n",
            "deb http://m/debian trixie main contrib # x\n# deb http://m main\n",
        ),
        ("Types: deb\nComponents: main non-free\n", "Types: deb\nComponents: main non-free contrib\n"),
    ]:
        assert (
            apt_sources.with_components(before, ["contrib"]) == apt_sources.with_components(after, ["contrib"]) == after
        )


def test_a_failed_build_is_explained():
    log = "CC nv.o\nnv-pci.c:237:9: error: too few arguments to function 'pci_resize_resource'\nmake: *** Error 1\n"
    assert re.search(r"too few arguments.*\nLikely cause: this driver is older", dkms.explain("6.12", log, True))
    assert "linux-headers-6.12 is missing" in dkms.explain("6.12", None, False)
    assert "disk is full" in dkms.explain("6.12", "fatal error: No space left on device", True)
