"""The same host with the layout of a Lenovo SD665-N V3: eight NUMA nodes on two sockets. Slurm checks it for real."""

import json

import hwloc
from lab_cluster import eventually

from plugins.module_utils.hardware import sysfs


def test_its_gres_conf_reaches_idle(cluster, captures, tmp_path):
    capture = (captures / "topology/hwloc-turin-4xh200.xml").read_text()
    hwloc.write_sysfs(capture, tmp_path)
    (tmp_path / "hwloc.xml").write_text(capture)
    cluster.upload("gpu01", tmp_path, "/srv/lenovo")
    # Hardware does not change under running daemons. The agent stays off, because a capture has no port states.
    cluster.root("gpu01", "systemctl stop railyard-health slurmd")
    simulated = json.loads(cluster.root("gpu01", "cat /opt/railyard-lab/gpus.json"))
    gpus = [
        row | {"bus_id": gpu["bus_id"]} for row, gpu in zip(simulated, sysfs.read_devices(tmp_path).gpus, strict=False)
    ]
    cluster.write("gpu01", "/opt/railyard-lab/gpus.json", json.dumps(gpus))
    cluster.write("gpu01", "/etc/default/slurmd", "HWLOC_XMLFILE=/srv/lenovo/hwloc.xml\n")
    groups = {"slurm_controller": {"gpu01": "gpu01"}, "gpu_nodes": {"gpu01": "gpu01"}}
    counts = {"railyard_expected_gpus": 4, "railyard_expected_adapters": 4, "health_enabled": False}
    # No job could be pinned to cores that this machine lacks.
    cluster.site(inventory=cluster.write_inventory(groups, preflight_sysfs="/srv/lenovo", verify_job=False, **counts))

    def node():
        return cluster.root("gpu01", "scontrol show node gpu01")

    assert all(part in node() for part in ("State=IDLE ", "CPUTot=256", "Gres=gpu:h200:4(S:0-1)")), node()
    # What nvidia-smi calls the GPUs' affinity is less than a socket, and Slurm refuses that.
    cluster.root("gpu01", "sed -i s/Cores=0-63/Cores=16-31/ /etc/slurm/gres.conf; systemctl restart slurmctld slurmd")
    eventually(lambda: "INVALID_REG" in node())
