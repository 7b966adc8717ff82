import shutil
import subprocess
from xml.etree import ElementTree

import hwloc
import pytest
from builders import controller, gpu_nodes, host, memory, plan, settings
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.hardware import processors
from plugins.module_utils.slurm import config
from plugins.module_utils.slurm import nodes as node_lines
from plugins.module_utils.storage import mounts, scratch
from plugins.plugin_utils import values
from plugins.plugin_utils.planning.mounts import unit_name
from railyard.lab.host.hardware import write_files

NFS = {"path": "/data", "type": "nfs", "source": "filer:/export"}
WEKA = {"path": "/data", "type": "weka", "source": "weka1,weka2/default"}
LUSTRE = {"path": "/data", "type": "lustre", "source": "10.0.0.1@o2ib,10.1.0.1@tcp1:10.0.0.2@o2ib:/scratch"}


def planned(*listed, point=None, disks=None, **options):
    disks = {"points": {"/data": point or {}}} | (disks or {})
    return plan([controller(), host("gpu01", 11, storage_mounts=list(listed), disks=disks, **options)])


def own(result, name="gpu01"):
    assert not result["problems"]
    return result["hosts"][name]["storage"]


def mounted(source="filer:/export", fstype="nfs4", read_only=False):
    return {"mounted": {"source": source, "fstype": fstype, "read_only": read_only}}


def test_your_options_replace_the_defaults_that_they_contradict():
    (unit,) = own(planned(NFS | {"path": "/data/", "options": ["soft,nconnect=2"], "read_only": True}))["files"]
    assert unit["path"] == "/etc/systemd/system/data.mount"
    assert "Where=/data\nType=nfs\nOptions=soft,nconnect=2,ro,_netdev\n" in unit["content"]


@pytest.mark.parametrize(
    ("mount", "point", "cause"),
    [
        (NFS, {"has_files": True}, "has files, which a mount would hide"),
        (NFS, {"is_link": True}, "symbolic link"),
        (NFS, mounted("other:/export"), "already has other:/export"),
        (NFS | {"read_only": True}, mounted(), "is mounted writable"),
        (NFS | {"type": "gpfs"}, mounted(), "already has filer:/export (nfs4)"),
        (NFS | {"source": None}, {}, "Write it like server:/export"),
        (NFS | {"source": "filer:/a\nOptions=suid"}, {}, "Write it like"),
        (LUSTRE | {"source": "10.0.0.1:/scratch"}, {}, "colon between failover servers"),
    ],
)
def test_refusals(mount, point, cause):
    assert cause in planned(mount, point=point)["problems"][0]


def test_what_is_already_mounted_from_that_source_is_only_waited_for():
    result = own(planned(NFS, point=mounted()))
    assert (result["files"], result["required"]) == ([], [{"path": "/data", "unit": None, "hide_files": False}])
    assert own(planned(NFS | {"hide_files": True}, point={"has_files": True}))["files"]


def test_a_hung_mount_keeps_jobs_away():
    first = plan([controller(), *gpu_nodes(3)])
    hung = host("gpu03", 13, disks={"points": {"/shared": {"answers": False}}})
    assert plan([controller(), *gpu_nodes(2), hung], memory(first))["drain"] == {"gpu03": "/shared does not answer"}


def test_the_nfs_server_serves_a_node_that_comes_later_with_a_limit():
    server = host("ctl", 1, ["slurm_controller", "nfs_server"], gpus=0, adapters=0)
    nodes = gpu_nodes(2, storage_mounts=[])
    first = plan([server, nodes[0]])
    assert own(first, "ctl")["exported"] == [{"path": "/home", "state": "directory", "mode": "0755"}]
    later = plan(nodes[1:], memory(first), outside=[server, nodes[0]])
    assert "What=192.0.2.1:/home\n" in own(later, "gpu02")["files"][0]["content"]
    ((path, content),) = (file.values() for file in later["export_files"])
    assert path == "/etc/exports.d/railyard-gpu02.exports"
    assert "\n/home 192.0.2.12(rw," in content
    assert not later["notices"]


def test_several_nodes_without_a_shared_writable_volume_get_a_warning():
    for listed in ([], [NFS | {"read_only": True}], [NFS | {"shared": False}]):
        assert "no shared writable volume" in plan([controller(), *gpu_nodes(2, storage_mounts=listed)])["notices"][0]
    assert not planned()["notices"]


def test_lustre_joins_the_networks_that_its_servers_are_on_for_both_kernels():
    client = own(planned(LUSTRE, lustre_modules="prebuilt", stack={"newest_kernel": "6.13"}))["lustre"]
    assert client["networks"] == "o2ib0(ib0),tcp1(eno1)"
    assert client["packages"] == ["lustre-client-utils", "lustre-client-modules-6.12", "lustre-client-modules-6.13"]
    assert "no IPoIB interface" in planned(LUSTRE | {"source": "a@o2ib:/x"}, adapters=0)["problems"][0]
    assert "lustre_parameters cannot hold" in planned(LUSTRE, lustre_parameters={"a": "1; reboot"})["problems"][0]


def weka_node(cores, numa_cpus, **variables):
    cpu = {"model": "x", "sockets": 2, "cores": len(cores), "threads": len(cores) * len(cores[0])}
    machine = {"cpu": cpu, "numa_cpus": {"0": numa_cpus}}
    return planned(WEKA, disks={"cores": cores}, machine=machine, weka_interfaces=["ib0"], **variables)


def test_weka_and_slurm_name_the_same_core_differently():
    result = weka_node([[core, core + 48] for core in range(48)], "24-47,72-95")
    assert "Options=core=47,net=ib0," in own(result)["files"][0]["content"]
    text = config.render(memory(result).nodes, result["slurm"])["slurm.conf"]
    assert all(part in text for part in ("CpuSpecList=94,95 ", "MemSpecLimit=5120 ", "TaskPluginParam=SlurmdOffSpec"))


@given(st.integers(1, 8), st.integers(0, 4), st.sampled_from(["0-23,48-71", "24-47,72-95"]))
def test_a_whole_node_job_fits_beside_weka(weka_cores, reserved, near):
    result = weka_node(
        [[core, core + 48] for core in range(48)], near, weka_cores=weka_cores, slurm_reserved_cores=reserved
    )
    node = memory(result).nodes["gpu01"]
    partition = dict(
        part.split("=", 1)
        for part in config.render({"gpu01": node}, result["slurm"])["slurm.conf"].splitlines()[-1].split()
    )
    assert "CoreSpecCount" not in node["definition"]
    assert node_lines.usable_cpus(node) == 2 * (48 - weka_cores - reserved) >= 8 * int(partition["DefCpuPerGPU"])
    assert int(node["definition"]["RealMemory"]) - 5120 * weka_cores >= 8 * int(partition["DefMemPerGPU"])


def test_cores_are_in_slurms_order_on_a_machine_that_interleaves_its_sockets(tmp_path):
    for cpu in range(64):
        write_files(
            tmp_path / f"devices/system/cpu/cpu{cpu}/topology", physical_package_id=cpu % 2, thread_siblings_list=cpu
        )
    cores = processors.read_cores(tmp_path)
    assert sorted(cores.index([cpu]) for cpu in range(56, 64)) == [28, 29, 30, 31, 60, 61, 62, 63]


@pytest.mark.parametrize("name", ["turin-4xh200", "dgx2h-full", "aws-g4dn.metal", "lassen-power9"])
def test_cores_are_in_hwlocs_order(captures, tmp_path, name):
    xml = (captures / f"topology/hwloc-{name}.xml").read_text()
    hwloc.write_sysfs(xml, tmp_path)
    theirs = [
        hwloc.members(core.get("cpuset")) for core in ElementTree.fromstring(xml).iterfind(".//object[@type='Core']")
    ]
    assert processors.read_cores(tmp_path) == theirs


@pytest.mark.skipif(not shutil.which("systemd-escape"), reason="systemd is not installed")
@given(st.from_regex(r"(/\.?[a-c+_-][a-c.+_-]{0,3}){1,3}", fullmatch=True))
def test_units_are_named_as_systemd_names_them(path):
    assert (
        unit_name(path) == subprocess.check_output(["systemd-escape", "-p", "--suffix=mount", path], text=True).strip()
    )


@pytest.mark.parametrize(
    "variables",
    [
        {"storage_mounts": [NFS | {"path": "/"}]},
        {"storage_mounts": [NFS | {"path": "/data/../etc"}]},
        {"storage_mounts": [NFS | {"options": ["ro\nWhere=/etc"]}]},
        {"scratch_devices": ["/dev/nvme0n1"]},
        {"scratch_path": "/scratch; reboot"},
        {"storage_timeout": 0},
    ],
)
def test_a_malformed_value_is_named(variables):
    (problem,) = values.check_host_values(settings(**variables))
    assert problem.cause.startswith(next(iter(variables)))


def test_the_mount_table_shows_the_top_mount_and_no_automounter():
    table = mounts.mount_table(
        "1 0 0:1 / /a rw shared:1 - ext4 /dev/a rw\n2 1 0:2 / /a ro,noatime - nfs4 s:/a rw\n"
        "3 1 0:3 / /b rw - autofs x rw\n"
    )
    assert table == {"/a": {"source": "s:/a", "fstype": "nfs4", "read_only": True}}


def test_empty_directories_are_no_files(tmp_path):
    (tmp_path / "lost+found").mkdir()
    assert not mounts.has_files(str(tmp_path))
    (tmp_path / ".hidden").touch()
    assert mounts.has_files(str(tmp_path))


def test_scratch_touches_no_disk_while_one_is_refused(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    assert scratch.examine([f"{tmp_path}/fi*", f"{tmp_path}/none*"]).problems == [
        f"{tmp_path}/none* matches no disk",
        f"{tmp_path}/file is no disk",
    ]
    monkeypatch.setattr(scratch, "run", pytest.fail)
    with pytest.raises(OSError, match="No disk was touched"):
        scratch.start_array(scratch.Disks([], ["/dev/blank"], ["/dev/other has partitions"]))
    refused = planned(scratch_devices=["/dev/disk/by-id/x"], disks={"scratch_problems": ["x has partitions"]})
    assert "x has partitions" in refused["problems"][0]
