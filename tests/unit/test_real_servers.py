"""What the plan makes of real servers: vendors' images, small disks, Ubuntu's kernels and PCIe settings."""

from fnmatch import fnmatchcase
from pathlib import Path

import jinja2
import pytest
from builders import bare_host, controller, host, memory, plan, settings

from plugins.module_utils.containers import hooks
from plugins.module_utils.errors import Refusal
from plugins.module_utils.hardware import nvidia_smi, pcie, processors, sysfs
from plugins.module_utils.host import nvidia_driver, stack_survey, survey
from plugins.plugin_utils import installs
from plugins.plugin_utils.planning.inputs import Inputs
from plugins.plugin_utils.registry import COMPONENTS
from plugins.plugin_utils.summary import preflight_lines, site_lines
from plugins.plugin_utils.variables import specs
from railyard.lab.host.hardware import write_acs, write_files

ROOT = Path(__file__).parents[2]
UBUNTU = {"os": "ubuntu", "os_version": "24.04", "kernel": "6.8.0-50-generic"}
CUDA = "https://developer.download.nvidia.com/compute/cuda/repos/ubuntu2404/x86_64"
NAMING_RULE = "/etc/udev/rules.d/60-rdma-persistent-naming.rules"


def planned(node, remembered=None, **variables):
    result = plan([controller(), node], remembered, **variables)
    assert not result["problems"]
    return result["hosts"][node.inventory_name] | {"notices": " ".join(result["notices"])}


def refusal(node):
    return " ".join(plan([controller(), node])["problems"])


def gpu_node(number=11, **options):
    return host(f"gpu{number - 10:02}", number, **options)


def by_path(files):
    return {file["path"]: file for file in files}


def question(node):
    groups = {"slurm_controller": ["ctl"], "gpu_nodes": ["gpu01"]}
    return installs.question(node, Inputs(groups, settings(), [node], {}, None), COMPONENTS)


def test_nightly_updates_are_guarded_on_every_host_unless_that_is_turned_off():
    paths = ("/etc/needrestart/conf.d/railyard.conf", "/etc/apt/apt.conf.d/99railyard-updates")
    hosts = plan([controller(), gpu_node(base_guard_updates=False)])["host_plans"]
    on, off = (by_path(hosts[name]["base"]["apt_files"]) for name in ("ctl", "gpu01"))
    assert [(on[path]["state"], off[path]["state"]) for path in paths] == [("file", "absent")] * 2
    assert 'Package-Blacklist:: "mariadb-";' in on[paths[1]]["content"]


def test_apt_is_asked_only_about_what_it_can_know():
    asked = question(bare_host(machine=UBUNTU))
    assert {"slurmd", "munge", "rdma-core", "linux-headers-6.8.0-50-generic"} <= set(asked["packages"])
    assert "nvidia-headless-580-server-open" in asked["from_components"]
    assert "cuda-toolkit" not in repr(asked)
    assert "cuda-toolkit-13-0" in question(bare_host(machine=UBUNTU, stack={"apt_urls": [CUDA]}))["from_components"]
    assert "slurmd" not in question(gpu_node(slurm_repository={"url": "file:/srv/slurm", "key": "k"}))["packages"]


@pytest.mark.parametrize("machine", [UBUNTU, UBUNTU | {"secure_boot": True}, {}])
def test_a_finished_host_is_asked_nothing(machine):
    mounts = [{"path": "/l", "type": "lustre", "source": "mds@tcp:/l"}, {"path": "/n", "type": "nfs", "source": "n:/"}]
    variables = {"docker_enabled": True, "rdma_opensm": True, "storage_mounts": mounts}
    for node in (bare_host(machine=machine, stack={"apt_urls": [CUDA]}, **variables), controller()):
        asked = question(node)
        names = asked["packages"] + asked["from_components"]
        surveyed = (name for name in names if any(fnmatchcase(name, each) for each in stack_survey.PACKAGES))
        node.stack = node.stack | {"packages": dict.fromkeys(surveyed, "1")}
        assert question(node) is None


def answer(**changes):
    nothing = {"asked": [], "problem": None, "pin_files": [], "unknown": None, "download_mib": 0, "install_mib": 0}
    return {"apt_answer": nothing | changes}


def test_apts_refusal_skips_the_host_and_drains_nothing():
    earlier = plan([controller(), gpu_node(), gpu_node(12)])
    pinned = answer(problem="Package 'slurmd' has no installation candidate", pin_files=["/etc/apt/preferences"])
    result = plan([controller(), gpu_node(stack=pinned), gpu_node(12)], memory(earlier))
    assert (list(result["skipped_hosts"]), result["drain"]) == (["gpu01"], {})
    assert "Correct the pin in /etc/apt/preferences, or list" in result["skipped_lines"][0]
    assert "could not tell" in planned(gpu_node(stack=answer(unknown="Failed to fetch")))["notices"]


def test_the_disk_must_hold_what_is_still_to_be_installed():
    small = {"free_mib": {"/": 7000, "/var": 7000}}
    assert "/ has 7000 MiB of disk space free" in refusal(bare_host(machine=UBUNTU, state=small))
    assert planned(gpu_node(state=small))
    assert planned(bare_host(machine=UBUNTU, state=small, cuda_version="none", nvidia_dcgm=False))
    assert planned(bare_host(machine=UBUNTU, state=small, preflight_check_installs=False))
    assert "needs about 8048" in refusal(gpu_node(state=small, stack=answer(download_mib=2000, install_mib=4000)))
    assert planned(gpu_node(state=small | {"var_is_separate": True}, stack=answer(download_mib=2000, install_mib=4000)))


def with_names(node, pattern):
    for index, adapter in enumerate(node.machine["adapters"]):
        adapter["rdma_name"] = pattern.format(index + 24)
    return node


def test_adapters_keep_the_names_that_they_have():
    def rule(node):
        return by_path(planned(node)["rdma"]["first_files"]).get(NAMING_RULE, {}).get("content", "")

    assert "rdma_rename %k NAME_KERNEL" in rule(gpu_node())
    assert "NAME_KERNEL" in rule(gpu_node(stack={"packages": {"rdma-core": "50"}}))
    assert rule(with_names(gpu_node(), "ibp{}s0")) == ""
    assert rule(with_names(gpu_node(), "mlx5_ib{}")) == ""
    assert rule(gpu_node(stack={"naming_rule": "foreign"})) == ""
    assert rule(gpu_node(rdma_stack="none")) == ""


def test_a_new_node_is_named_like_the_rest_of_its_cluster_and_an_old_one_is_never_renamed():
    earlier = plan([controller(), with_names(gpu_node(), "ibp{}s0")])
    new = planned(gpu_node(12), memory(earlier))["rdma"]
    assert (new["first_files"], new["commands"][0]["run"][:2]) == ([], ["udevadm", "trigger"])
    assert planned(gpu_node(), memory(earlier))["rdma"]["commands"] == []


def test_acs_and_the_iommu_are_in_preflight_and_the_summary(tmp_path):
    node = gpu_node(gpus=1, adapters=0)
    node.machine["gpus"][0]["pci_path"] = ["pci0000:18", "0000:18:01.0", "0000:19:00.0", "0000:1a:00.0"]
    devices = tmp_path / "bus/pci/devices"

    def report(acs, iommu):
        for bridge, on in {"0000:18:01.0": True, "0000:19:00.0": False, "0000:1a:00.0": acs}.items():
            (devices / bridge).mkdir(parents=True, exist_ok=True)
            write_acs(devices / bridge, on)
        write_files(devices / "0000:00:00.0/iommu_group", type=iommu)
        node.stack["pcie"] = pcie.read_pcie(tmp_path, node.machine)
        result = plan([controller(), node])
        return " ".join(preflight_lines(result)), " ".join(site_lines(result, [], {}, {}, []))

    before, after = report(True, "DMA-FQ")
    assert "ACS on, IOMMU translating" in before
    assert all("nvidia_disable_acs" in text and "Add iommu=pt" in text for text in (before, after))
    before, after = report(False, "identity")
    assert ("ACS off, IOMMU passthrough" in before, "Warning" in after) == (True, False)
    node.machine["virtual"] = True
    assert "iommu=pt" not in report(True, "DMA")[1]
    (devices / "0000:1a:00.0/config").write_bytes(bytes(64))
    assert pcie.read_pcie(tmp_path, node.machine)["unread_bridges"] == ["0000:1a:00.0"]


def test_docas_key_is_the_one_beside_the_release():
    def key(**variables):
        sources = planned(gpu_node(machine=UBUNTU, rdma_stack="doca", rdma_doca_version="3.2.3", **variables))
        (download,), (source, _) = sources["rdma"]["downloads"], sources["rdma"]["first_files"]
        assert f"Signed-By: {download['path']}\n" in source["content"]
        return download["url"].partition("/doca/")[2], Path(download["path"]).suffix

    assert key() == ("3.2.3/ubuntu24.04/x86_64/doca_keyring.gpg", ".gpg")
    assert key(rdma_doca_key_url="file:/doca/key.pub") == ("key.pub", ".asc")


@pytest.mark.parametrize("url", [CUDA, CUDA.replace("https", "http")])
def test_railyards_source_goes_when_the_host_gets_the_same_one(url):
    files = by_path(planned(bare_host(machine=UBUNTU, stack={"apt_urls": [url]}))["repositories"]["files"])
    assert files["/etc/apt/sources.list.d/railyard-cuda.sources"]["state"] == "absent"


def test_a_lustre_server_may_refuse_railyards_limit_and_not_the_operators():
    def line(**variables):
        node = gpu_node(storage_mounts=[{"path": "/l", "type": "lustre", "source": "mds@tcp:/l"}], **variables)
        template = (ROOT / "roles/lustre/templates/railyard-lustre-tuning.service.j2").read_text()
        unit = jinja2.Template(template).render(lustre_plan=planned(node)["storage"]["lustre"])
        return next(line for line in unit.splitlines() if "max_mod_rpcs" in line)

    assert line().startswith("ExecStart=-lctl")
    assert line(lustre_parameters={"mdc.*.max_mod_rpcs_in_flight": 50}).startswith("ExecStart=lctl")


@pytest.mark.parametrize(
    ("kernel", "installed", "flavour"),
    [
        ("6.8.0-50-generic", {"linux-image-6.8.0-50-generic": "6.8.0-50.51"}, "generic"),
        ("6.8.0-50-generic", {"linux-image-virtual": "6.8.0-50.51"}, "generic"),
        ("6.8.0-1021-aws", {"linux-image-aws-lts-24.04": "6.8.0-1021.23"}, "aws-lts-24.04"),
        (
            "6.14.0-27-generic",
            {"linux-image-generic": "6.8.0-50.51", "linux-image-generic-hwe-24.04": "6.14.0-27.27"},
            "generic-hwe-24.04",
        ),
    ],
)
def test_signed_modules_follow_the_kernels_flavour_and_not_an_old_kernel(kernel, installed, flavour):
    node = bare_host(machine=UBUNTU | {"kernel": kernel, "secure_boot": True}, stack={"packages": installed})
    signed = [name for name in planned(node)["gpu"]["driver_packages"] if name.startswith("linux-")]
    assert signed == [f"linux-modules-nvidia-580-server-open-{flavour}"]


def test_the_kernel_that_signed_modules_bring_must_have_them(tmp_path, monkeypatch):
    monkeypatch.setattr(stack_survey, "BOOT", tmp_path)
    monkeypatch.setattr(nvidia_driver, "MODULES", tmp_path)
    write_files(tmp_path, **{"vmlinuz-6.8.0-50-generic": "", "vmlinuz-6.8.0-100-generic": ""})
    with pytest.raises(Refusal, match=r"not for 6\.8\.0-100-generic"):
        nvidia_driver.kernel_for_signed_modules()
    write_files(tmp_path / "6.8.0-100-generic/kernel", **{"nvidia.ko": ""})
    assert nvidia_driver.kernel_for_signed_modules() == "6.8.0-100-generic"


def test_a_cloud_kernel_gets_its_rdma_modules():
    machine = UBUNTU | {"kernel": "6.8.0-1021-aws"}
    node = bare_host(machine=machine, stack={"lacks_rdma_modules": True})
    node.machine["adapters"][0]["rdma_name"] = None
    rdma = planned(node)["rdma"]
    assert "linux-modules-extra-6.8.0-1021-aws" in rdma["packages"]
    assert "mlx5_ib" in rdma["modules_now"]
    assert "extra" not in repr(planned(bare_host(machine=machine))["rdma"])


def test_rdma_modules_are_looked_for_in_the_kernels_own_lists(tmp_path):
    assert not stack_survey.lacks_rdma_modules(tmp_path)
    write_files(tmp_path, **{"modules.dep": "kernel/drivers/infiniband/core/ib_umad.ko.zst: x"})
    assert stack_survey.lacks_rdma_modules(tmp_path)
    write_files(tmp_path, **{"modules.builtin": "kernel/drivers/infiniband/hw/mlx5/mlx5_ib.ko"})
    assert not stack_survey.lacks_rdma_modules(tmp_path)


def test_opensm_keeps_off_the_ports_that_manage_nvlink():
    node = gpu_node(adapters=3, rdma_opensm=True, stack={"port_guids": {"0000:41:00.0": "0002c9030002fce9"}})
    assert "/etc/default/opensm" not in by_path(planned(node)["rdma"]["files"])
    node.machine["adapters"][0]["manages_nvlink"] = True
    file = by_path(planned(node)["rdma"]["files"])["/etc/default/opensm"]
    assert file["content"].endswith('PORTS="0x0002c9030002fce9 0x0000000b00000002"\n')
    (command,) = planned(node)["rdma"]["commands"]
    assert command["run"] == ["systemctl", "stop", "opensm@0x0000000b00000000.service"]


def test_weka_off_aws_needs_an_interface():
    def warns(options=(), vendor="15b3", **variables):
        mount = {"path": "/w", "type": "weka", "source": "backend/default", "options": list(options)}
        node = gpu_node(storage_mounts=[mount], **variables)
        node.machine["adapters"][0]["vendor"] = vendor
        return "weka_interfaces" in planned(node)["notices"]

    assert warns()
    assert not any([warns(weka_interfaces=["ib0"]), warns(weka_mode="udp"), warns(["net=ib0"]), warns(vendor="1d0f")])


def test_an_images_dcgm_gets_an_exporter_where_its_repository_is_known():
    def exports(**stack):
        server = host("ctl", 1, ["slurm_controller", "monitoring"], gpus=0, adapters=0)
        return plan([server, gpu_node(machine=UBUNTU, stack=stack)])["hosts"]["gpu01"]["monitoring"]["exports_gpus"]

    dcgm = {"datacenter-gpu-manager-4-core": "1:4.4.1"}
    assert [exports(packages=dcgm, apt_urls=[CUDA]), exports(packages=dcgm), exports()] == [True, False, False]


def test_the_newest_drivers_and_toolkit():
    signed = planned(bare_host(machine=UBUNTU | {"secure_boot": True}, nvidia_driver_branch=595))["gpu"]
    assert "nvidia-utils-595-server" in signed["driver_packages"]
    assert planned(bare_host(machine=UBUNTU, nvidia_driver_branch=615))["gpu"]["toolkit_packages"] == [
        "cuda-toolkit-13-4"
    ]
    assert planned(bare_host(machine=UBUNTU))["gpu"]["driver"]["branch"] == 580


def pci_device(root, bus_id, pci_class, vendor, device, **more):
    write_files(root / "bus/pci/devices" / bus_id, **{"class": pci_class}, vendor=vendor, device=device, **more)


def test_every_function_of_the_nvlink_bridge_is_marked(tmp_path):
    pci_device(tmp_path, "0000:1b:00.0", "0x030200", "0x10de", "0x2901")
    for bus_id, vpd in {"0000:05:00.0": "SMDL=SW_MNG", "0000:05:00.2": "", "0000:18:00.0": ""}.items():
        pci_device(tmp_path, bus_id, "0x020700", "0x15b3", "0x1021", vpd=vpd)
    assert [adapter["manages_nvlink"] for adapter in sysfs.read_devices(tmp_path).adapters] == [True, True, False]


def test_a_grace_nodes_memory_is_without_that_of_its_gpus(tmp_path, monkeypatch):
    monkeypatch.setattr(nvidia_smi, "query", lambda: nvidia_smi.DriverView(None, {}))
    for node, (cpus, mib) in enumerate([("0-71", 490_000), ("", 97_280), ("", 0)]):
        meminfo = f"Node {node} MemTotal:       {mib * 1024} kB\nNode {node} MemFree: 1 kB"
        write_files(tmp_path / f"devices/system/node/node{node}", cpulist=cpus, meminfo=meminfo)
    pci_device(tmp_path, "0009:01:00.0", "0x030200", "0x10de", "0x2342")
    assert survey.read_machine(tmp_path)[0]["memory_mib"] == 490_000
    # Beside other GPUs, a node without CPUs is memory that jobs can use, such as CXL's.
    assert processors.read_cpu_memory_mib(tmp_path, [{"device_id": "2330"}]) is None


def test_cores_are_counted_on_a_kernel_without_lists_of_siblings(tmp_path):
    for cpu in range(6):
        mask = f"{0b11 << cpu // 2 * 2:08x}"
        write_files(tmp_path / f"devices/system/cpu/cpu{cpu}/topology", physical_package_id=0, thread_siblings=mask)
    assert processors.read_cpu(tmp_path, "x") == {"model": "x", "sockets": 1, "cores": 3, "threads": 6}


def test_enroots_credentials_are_secret():
    assert specs()["enroot_credentials"]["no_log"]


@pytest.mark.parametrize(
    ("wanted", "was_held", "released"), [(False, True, True), (False, False, False), (True, True, False)]
)
def test_turning_the_kernels_hold_off_lifts_the_holds_that_railyard_placed(wanted, was_held, released):
    node = host("gpu01", 11, stack={"own_packages": ["kernel-holds"] if was_held else []}, nvidia_hold_kernel=wanted)
    assert plan([controller(), node])["hosts"]["gpu01"]["gpu"]["releases_kernel"] == released


def test_pyxis_is_turned_off_by_emptying_the_file_that_slurmctld_needs(tmp_path, monkeypatch):
    node = host("gpu01", 11, stack={"hooks": [hooks.PLUGSTACK]})
    turned_off = plan([controller(), node])["host_plans"]["gpu01"]["container_toolkit"]["turned_off"]
    assert turned_off["files"] == [{"path": hooks.PLUGSTACK, "content": ""}]
    monkeypatch.setattr(hooks, "PLUGSTACK", str(tmp_path / "plugstack"))
    (tmp_path / "plugstack").touch()
    assert not stack_survey.is_in_force(hooks.PLUGSTACK)
