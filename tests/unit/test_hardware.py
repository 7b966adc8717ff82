import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.errors import Refusal
from plugins.module_utils.hardware import catalog, nvidia_smi, processors, sysfs
from railyard.lab.host import hardware
from railyard.lab.host import nvidia_smi as simulated_smi
from railyard.lab.hosts import load_profile


def simulated_xml():
    return simulated_smi.as_xml(hardware.describe_gpus(load_profile(), ["0000:1b:00.0", "0000:13:00.0"]))


def test_discovery_reads_the_labs_profile(tmp_path):
    profile = load_profile()
    profile["cpu"]["threads_per_core"] = 2
    hardware.write_sysfs(tmp_path, profile, {"missing-gpu"})
    devices = sysfs.read_devices(tmp_path)
    assert [gpu["numa_node"] for gpu in devices.gpus] == [0, 0, 0, 0, 1, 1, 1]
    assert devices.gpus[0]["pci_path"] == ["pci0000:10", "0000:10:01.0", "0000:11:00.0", "0000:12:00.0"]
    assert [adapter["rdma_name"] for adapter in devices.adapters] == [f"mlx5_{n}" for n in range(8)]
    assert devices.nvswitches == 4
    assert processors.read_cpu(tmp_path, "m") == {"model": "m", "sockets": 2, "cores": 96, "threads": 192}
    assert processors.read_numa_cpus(tmp_path)["1"] == "48-95,144-191"


def test_consoles_virtual_functions_and_offline_cpus_do_not_count(tmp_path):
    hardware.write_cpus(tmp_path, {"sockets": 1, "cores_per_socket": 4, "threads_per_core": 1})
    hardware.write_files(tmp_path / "devices/system/cpu/cpu3", online=0)
    hardware.write_pci(tmp_path, tmp_path / "devices", "0000:01:00.0", ("030000", "1a03", "2000"), 0)
    function = hardware.write_pci(tmp_path, tmp_path / "devices", "0000:02:00.1", ("020700", "15b3", "101e"), 0)
    (function / "physfn").mkdir()
    assert sysfs.read_devices(tmp_path) == ([], [], 0)
    assert processors.read_cpu(tmp_path, "")["cores"] == 3


def test_a_virtio_adapter_has_its_interface_one_level_down(tmp_path):
    adapter = hardware.write_pci(tmp_path, tmp_path / "devices", "0000:00:03.0", ("020000", "1af4", "1041"), -1)
    (adapter / "virtio2/net/eth0").mkdir(parents=True)
    assert sysfs.read_devices(tmp_path).adapters[0]["interface"] == "eth0"


def test_minors_are_matched_by_bus_id():
    view = nvidia_smi.parse_query(simulated_xml())
    assert {bus: gpu.minor for bus, gpu in view.gpus.items()} == {"0000:1b:00.0": 0, "0000:13:00.0": 1}
    assert list(nvidia_smi.parse_query(simulated_xml().replace("81559 MiB", "GPU is lost", 1)).gpus) == ["0000:13:00.0"]


@given(st.data())
def test_cut_off_output_is_never_read_as_fewer_gpus(data):
    xml = simulated_xml()
    with pytest.raises(Refusal):
        nvidia_smi.parse_query(xml[: data.draw(st.integers(0, len(xml) - 1))])


def test_an_unknown_gpu_gets_a_type_that_slurm_accepts():
    assert catalog.gpu_model({"device_id": "ffff", "name": "NVIDIA RTX A6000 (x)"}).type == "rtx_a6000_x"
    assert catalog.gpu_model({"device_id": "ffff", "name": None}).type == "gpu_ffff"


def test_real_nvidia_smi_output(captures):
    def minors(name):
        return [gpu.minor for gpu in nvidia_smi.parse_query((captures / "nvidia-smi" / name).read_text()).gpus.values()]

    assert minors("qx-minor-out-of-order.xml") == [1, 2, 3, 0]
    assert minors("qx-mock-gb200-lost.xml") == [0]
    for model in ("a100", "h100", "b200", "gb200", "l40s"):
        assert minors(f"qx-{model}.xml")


@pytest.mark.parametrize(
    ("name", "gpus", "infiniband", "numa_nodes"),
    [("sysfs-ghw-accel-nvidia.tar.gz", ["0000:06:00.0"], [], 1), ("sysfs-2socket-qib-pci.tar.bz2", [], ["qib0"], 4)],
)
def test_real_sysfs_trees(captures, tmp_path, name, gpus, infiniband, numa_nodes):
    with tarfile.open(captures / "topology" / name) as archive:
        archive.extractall(tmp_path, [member for member in archive if not member.isdev()], filter="tar")
    root = next(path for path in [tmp_path / "sys", *tmp_path.glob("*/sys")] if path.exists())
    devices = sysfs.read_devices(root)
    assert [gpu["bus_id"] for gpu in devices.gpus] == gpus
    assert [adapter["rdma_name"] for adapter in devices.adapters if adapter["kind"] == "infiniband"] == infiniband
    assert len(processors.read_numa_cpus(root)) == numa_nodes
