"""The role scratch needs real disks, so the scenario virtual_machines has its test."""

from contextlib import contextmanager

import nvidia_stand_ins
import pytest
import storage_stand_ins
from lab_cluster import lab
from mirror import served

NODES = ("gpu01", "gpu02", "gpu03")
LUSTRE = {"path": "/data", "type": "lustre", "source": "10.0.0.1@tcp:/sets"}


@pytest.fixture(scope="module")
def mirror(cluster):
    lab("up", "--nodes", "3")
    with served(cluster, "login", NODES) as mirror:
        nvidia_stand_ins.publish(mirror)
        storage_stand_ins.publish(mirror)
        yield mirror


def converge(cluster, host, *roles, **variables):
    """Checks that a dry run changes nothing, and that the second real run has nothing to change."""
    before = cluster.fingerprint(host, home="")
    assert cluster.apply_roles(host, *roles, options=["--check"], **variables).changed_tasks
    assert cluster.fingerprint(host, home="") == before
    assert cluster.apply_roles(host, *roles, **variables).changed_tasks
    assert cluster.apply_roles(host, *roles, **variables).changed_tasks == []
    installed = cluster.root(host, "dpkg-query -W -f '${Package}\\n'")
    assert "slurm" not in installed
    assert "munge" not in installed
    assert cluster.root(host, "ls -d /etc/slurm /var/lib/railyard /etc/railyard/cluster-id 2>&- || true") == ""


@contextmanager
def process_in(cluster, host, directory):
    cluster.root(host, f"systemd-run --unit user-of-mount --working-directory {directory} sleep 600")
    try:
        yield
    finally:
        cluster.root(host, "systemctl stop user-of-mount")


def test_a_bare_host_gets_the_driver_nccl_and_enroot(cluster, mirror):
    variables = nvidia_stand_ins.take_driver_away(cluster, mirror, "gpu01")
    converge(cluster, "gpu01", "nvidia", "nccl", "enroot", **variables)
    assert len(cluster.root("gpu01", "nvidia-smi -L").splitlines()) == 8
    assert cluster.host("gpu01").package("libnccl2").is_installed
    assert "NCCL_IB_HCA==mlx5_0:1," in cluster.root("gpu01", "cat /etc/nccl.conf")
    assert cluster.root("gpu01", "systemctl is-active nvidia-fabricmanager railyard-enroot").split() == ["active"] * 2
    assert all(cluster.host("gpu01").package(name).is_installed for name in ("enroot", "nvidia-container-toolkit"))


def test_enroot(cluster, mirror):
    converge(cluster, "gpu02", "enroot")
    assert "ENROOT_DATA_PATH" in cluster.root("gpu02", "cat /etc/enroot/enroot.conf")
    assert not cluster.host("gpu02").file("/etc/apt/sources.list.d/railyard-cuda.sources").exists


def test_rdma(cluster, mirror):
    converge(cluster, "gpu02", "rdma")
    assert cluster.host("gpu02").package("rdma-core").is_installed


def test_nccl(cluster, mirror):
    converge(cluster, "gpu02", "nccl", cuda_origin="nvidia", nvidia_repository_url=f"{mirror.url}/cuda")
    assert cluster.host("gpu02").package("libnccl2").is_installed


def test_docker(cluster, mirror):
    assert "Set docker_enabled: true" in cluster.apply_roles("gpu02", "docker").text
    cluster.fit_docker_to_the_lab("gpu02")
    converge(cluster, "gpu02", "docker", docker_enabled=True)
    assert cluster.host("gpu02").service("docker").is_running
    cluster.apply_roles("gpu02", "enroot")
    assert cluster.host("gpu02").service("docker").is_running
    cluster.apply_roles("gpu02", "docker")
    assert not cluster.host("gpu02").service("docker").is_running


def test_nvidia_and_then_cuda(cluster, mirror):
    variables = nvidia_stand_ins.take_driver_away(cluster, mirror, "gpu03")
    converge(cluster, "gpu03", "nvidia", **variables)
    assert cluster.root("gpu03", "cat /sys/module/nvidia/version") == "595.71.05"
    assert cluster.host("gpu03").run("nvcc").rc == 127
    converge(cluster, "gpu03", "cuda", **variables)
    assert cluster.root("gpu03", "nvcc") == "stand-in for nvcc 13.2"


def test_lustre_and_weka_and_a_mount_that_is_in_use(cluster, mirror):
    cluster.root("gpu02", "mkdir -p /home/.servers/sets /home/.servers/fast; echo kept > /home/.servers/sets/file")
    weka = {"path": "/weka", "type": "weka", "source": f"{cluster.address('login')}:8080/fast"}
    variables = {
        "storage_mounts": [LUSTRE, weka],
        "nvidia_kernel": storage_stand_ins.KERNEL,
        "lustre_modules": "prebuilt",
        "lustre_repository": {"url": f"{mirror.url}/lustre", "key": mirror.signer.armoured_key},
        "weka_mode": "udp",
    }
    converge(cluster, "gpu02", "lustre", **variables)
    converge(cluster, "gpu02", "weka", **variables)
    assert cluster.host("gpu02").service("weka-agent").is_running
    converge(cluster, "gpu02", "storage", **variables)
    assert cluster.root("gpu02", "cat /data/file") == "kept"

    variables["storage_mounts"] = [weka]
    with process_in(cluster, "gpu02", "/data"):
        assert "/data" in cluster.apply_roles("gpu02", "storage", **variables).text
        assert cluster.root("gpu02", "cat /data/file") == "kept"
    cluster.apply_roles("gpu02", "storage", **variables)
    assert not cluster.host("gpu02").file("/data/file").exists


def test_a_role_that_needs_a_cluster_says_so(cluster):
    assert "no host in the group slurm_controller" in cluster.apply_roles("gpu02", "users", ok=False).text
