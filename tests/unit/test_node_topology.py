"""Inside a node: pairing, gres.conf and NCCL's files."""

import re

import hwloc
import pytest
from builders import controller, host, plan
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.hardware import processors, sysfs
from plugins.module_utils.slurm import config
from plugins.module_utils.topology import nccl_files, nccl_xml, pairing
from plugins.plugin_utils.components.topology import ipoib_address
from railyard.lab.host import hardware
from railyard.lab.hosts import load_profile


def discovered(root, virtual=False, **variables):
    devices = sysfs.read_devices(root)
    machine = {
        "gpus": [gpu | {"minor": minor} for minor, gpu in enumerate(devices.gpus)],
        "adapters": devices.adapters,
        "numa_cpus": processors.read_numa_cpus(root),
        "numa_sockets": processors.read_numa_sockets(root),
        "virtual": virtual,
    }
    if (cpu := processors.read_cpu(root, "x"))["cores"]:
        machine["cpu"] = cpu
    return host("gpu01", 11, machine=machine, **variables)


@pytest.fixture
def captured(captures, tmp_path):
    def read(name, **options):
        hwloc.write_sysfs((captures / f"topology/hwloc-{name}.xml").read_text(), tmp_path)
        return discovered(tmp_path, **options)

    return read


@pytest.fixture
def simulated(tmp_path):
    hardware.write_sysfs(tmp_path, load_profile(), set())
    return lambda **options: discovered(tmp_path, **options)


def flattened(node):
    for device in node.machine["gpus"] + node.machine["adapters"]:
        device["pci_path"] = ["pci0000:00"]
    return node


def adapters_by_gpu(machine):
    adapters = pairing.compute_adapters(machine)
    return {gpu["bus_id"]: {near["bus_id"] for near in pairing.nearest(gpu, adapters)} for gpu in machine["gpus"]}


def switches(path):
    bridges = [
        element for element in nccl_xml.parse(path.read_bytes()).walk() if element.name == "pci" and element.children
    ]
    return [[child.attributes for child in bridge.children] for bridge in bridges]


def network(node):
    result = plan([controller(), node])
    assert not result["problems"]
    return result["hosts"]["gpu01"]["network"], " ".join(result["notices"])


def refusal(node):
    return " ".join(plan([controller(), node])["problems"])


def gres(node):
    result = plan([controller(), node])
    text = config.render({record["name"]: record for record in result["nodes"]}, result["slurm"])["gres.conf"]
    return re.findall(r"(?:Cores=(\S+) )?File=/dev/nvidia(\S+)", text)


def test_p4d_pairs_as_its_vendor_does(captured, captures):
    vendors = {
        gpu["busid"]: {nic["busid"] for nic in switch if nic["class"].startswith("0x02")}
        for switch in switches(captures / "nccl-xml/aws-p4d-24xl-topo.xml")
        for gpu in switch
        if gpu["class"].startswith("0x03")
    }
    assert len(vendors) == 8
    assert adapters_by_gpu(captured("aws-p4d.24xl").machine) == vendors


def test_p5_has_its_vendors_adapters_on_each_switch(captured, captures):
    vendors = [
        sorted(nic["busid"] for nic in switch) for switch in switches(captures / "nccl-xml/aws-p5.48xl-topo.xml")
    ]
    assert [len(switch) for switch in vendors] == [4] * 8
    assert sorted(map(sorted, adapters_by_gpu(captured("aws-p5.48xl").machine).values())) == sorted(vendors)


def test_the_lenovo_has_the_affinity_that_nvidia_smi_reports(captured, captures):
    node = captured("turin-4xh200")
    reported = re.findall(
        r"^ +GPU\d .* (\S+) +(\d+)$", (captures / "nvidia-smi/topo-m-turin-4xh200.txt").read_text(), re.M
    )
    numa_nodes = [str(gpu["numa_node"]) for gpu in node.machine["gpus"]]
    assert [(node.machine["numa_cpus"][numa], numa) for numa in numa_nodes] == reported
    assert gres(node) == [("0-63", "[0-1]"), ("64-127", "[2-3]")]
    assert "NCCL_IB_HCA==mlx5_0:1,mlx5_3:1,mlx5_4:1,mlx5_5:1\n" in network(node)[0]["nccl_conf"]


def test_efa_is_left_to_its_own_plugin(captured):
    planned, notices = network(captured("aws-p4d.24xl", virtual=True))
    assert "NCCL_" not in planned["nccl_conf"]
    assert "GPUDirect" not in notices


def test_each_gpu_of_the_lab_has_the_adapter_on_its_switch(simulated):
    assert [len(near) for near in adapters_by_gpu(simulated().machine).values()] == [1] * 8


def test_storage_and_nvlink_management_ports_are_left_out(tmp_path):
    profile = load_profile() | {"nvlink_management_ports": 4}
    profile["gpus"]["device_id"] = "2901"
    hardware.write_sysfs(tmp_path, profile, set())
    for function in (0, 1):
        identity = ("020700", "15b3", "1021")
        storage = hardware.write_pci(tmp_path, tmp_path / "devices/pci0000:80", f"0000:81:00.{function}", identity, 0)
        hardware.write_adapter(tmp_path, storage, 20 + function, "400", set())
    settings = network(discovered(tmp_path))[0]["nccl_conf"].splitlines()[1:]
    assert settings == ["NCCL_IB_HCA==" + ",".join(f"mlx5_{number}:1" for number in range(8))]


def test_gres_follows_minor_numbers_and_not_the_listing(simulated):
    node = simulated()
    for gpu, minor in zip(node.machine["gpus"], [1, 2, 3, 7, 0, 4, 5, 6], strict=True):
        gpu["minor"] = minor
    assert gres(node) == [("48-95", "0"), ("0-47", "[1-3]"), ("48-95", "[4-6]"), ("0-47", "7")]


def test_gres_names_no_cores_that_it_cannot_be_sure_of(simulated):
    assert gres(simulated(slurm_node={"Sockets": 8, "CoresPerSocket": 12})) == [("", "[0-7]")]
    node = simulated()
    node.machine["gpus"][3]["numa_node"] = -1
    assert gres(node) == [("", "[0-7]")]


def test_sockets_count_in_the_order_of_their_cpus(tmp_path):
    for cpu, package in enumerate([36, 2, 36, 2]):
        hardware.write_files(tmp_path / f"devices/system/cpu/cpu{cpu}/topology", physical_package_id=package)
    for node, cpus in enumerate(["1,3", "0,2", "", "0-1"]):
        hardware.write_files(tmp_path / f"devices/system/node/node{node}", cpulist=cpus)
    assert processors.read_numa_sockets(tmp_path) == {"0": 1, "1": 0}


def test_bare_metal_gets_no_topology_file_unless_it_is_forced(simulated):
    assert network(simulated())[0]["nccl_topology"] is None
    forced = network(simulated(nccl_topology="always"))[0]
    assert len(nccl_xml.device_bus_ids(nccl_xml.parse(forced["nccl_topology"].encode()))) == 16
    assert "NCCL_TOPO_FILE=/etc/nccl/topology.xml\n" in forced["nccl_conf"]


def test_pitfall_a_flat_view_is_reported_until_it_has_a_pairing(simulated):
    assert "NCCL will turn GPUDirect off" in network(flattened(simulated(virtual=True)))[1]
    # As nvidia-smi prints them.
    gpus = ["0000" + gpu["bus_id"].upper() for gpu in simulated().machine["gpus"]]
    pairs = [{"gpus": [gpu], "adapters": [f"mlx5_{number}"]} for number, gpu in enumerate(gpus)]
    planned, notices = network(flattened(simulated(virtual=True, nccl_pairing=pairs)))
    assert "GPUDirect" not in notices
    assert "NCCL_TOPO_FILE=" in planned["nccl_conf"]
    assert planned["nccl_topology"].count('busid="ffff:ff:') == 8
    assert "each of its GPUs once" in refusal(simulated(nccl_pairing=pairs[1:]))
    assert "NCCL_TOPO_FILE" not in network(simulated(nccl_pairing=pairs))[0]["nccl_conf"]


def test_a_providers_file_must_parse_and_fit_the_node(simulated):
    node = flattened(simulated(virtual=True))
    own = nccl_files.from_discovered_tree(simulated().machine, [])
    node.topology_file = own
    assert network(node)[0]["nccl_topology"] == own
    node.topology_file = own.replace("0000:13:00.0", "0000:99:00.0")
    assert "names devices that it lacks: 0000:99:00.0" in refusal(node)
    node.topology_file = '<?xml version="1.0"?>\n' + own
    assert "line 1: NCCL cannot read an XML declaration" in refusal(node)


def test_nccl_conf_has_each_name_once_and_takes_no_second_line(simulated):
    text = network(simulated(nccl_conf={"NCCL_IB_HCA": None, "NCCL_IB_TC": 41, "NCCL_MNNVL_ENABLE": False}))[0][
        "nccl_conf"
    ]
    assert text.splitlines()[1:] == ["NCCL_IB_TC=41", "NCCL_MNNVL_ENABLE=0"]
    assert "NCCL_DEBUG" in refusal(simulated(nccl_conf={"NCCL_DEBUG": "INFO\nNCCL_ALGO=Ring"}))
    assert "It has no adapter mlx5_9" in refusal(simulated(nccl_adapters=["mlx5_9"]))


def test_ipoib_addresses_keep_the_host_part(simulated):
    rails = ["10.20.0.0/16", "10.21.0.0/24"]
    assert network(simulated(rdma_ipoib_networks=rails))[0]["ipoib"] == {"ib0": "10.20.2.11/16", "ib1": "10.21.0.11/24"}
    twins = [controller(), *(host(f"n{number}", number, rdma_ipoib_networks=["10.20.0.0/28"]) for number in (2, 18))]
    assert "n18: It and n2 would get the same IPoIB address" in plan(twins)["problems"][0]


@given(st.integers(1, 65534), st.integers(1, 65534))
def test_hosts_of_one_network_never_share_an_ipoib_address(first, second):
    addresses = {ipoib_address("10.9.0.0/16", f"172.16.{number // 256}.{number % 256}") for number in (first, second)}
    assert len(addresses) == len({first, second})
