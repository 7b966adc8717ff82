import nvidia_stand_ins
import pytest
from lab_cluster import lab
from mirror import served

NODES = ("gpu01", "gpu02", "gpu03", "gpu04")


@pytest.fixture(scope="session")
def mirror(cluster):
    lab("up", "--nodes", "4")
    with served(cluster, "login", NODES) as mirror:
        prepare_hosts(cluster, mirror)
        yield mirror


def prepare_hosts(cluster, mirror):
    nvidia_stand_ins.publish(mirror)
    for node in NODES:
        lab("fault", node, "no-driver")
        cluster.write(node, "/etc/apt/keyrings/archive.asc", mirror.signer.armoured_key)
        archive = f"Types: deb\nURIs: {mirror.url}/ubuntu\nSuites: noble\nComponents: main\nArchitectures: all\n"
        name = "headers" if node == "gpu01" else "ubuntu"
        cluster.write(
            node, f"/etc/apt/sources.list.d/{name}.sources", archive + "Signed-By: /etc/apt/keyrings/archive.asc\n"
        )
    for node in NODES[1:]:
        # They only claim to be Ubuntu. All that is not NVIDIA's still comes from Debian.
        cluster.root(node, "rm /etc/os-release; mv /etc/apt/sources.list /etc/apt/sources.list.d/base.list")
        cluster.write(node, "/etc/os-release", 'ID=ubuntu\nVERSION_ID="24.04"\n')
    cluster.set_hardware("gpu03", gpus={"device_id": "2901"}, nvswitches={"count": 0}, nvlink_management_ports=4)
    cluster.set_hardware("gpu04", gpus={"device_id": "2941", "count": 4}, nvswitches={"count": 0}, secure_boot=True)


@pytest.fixture(scope="session")
def own_variables():
    """Each node's. A test that changes them changes them for those that follow."""
    return {
        "gpu01": {
            "nvidia_power_limit": "90%",
            "nvidia_cpu_governor": "performance",
            "nvidia_user_counters": True,
            "rdma_opensm": True,
        },
        "gpu02": {"nvidia_power_limit": 500, "nvidia_compute_mode": "exclusive_process"},
        "gpu03": {"rdma_stack": "doca", "rdma_doca_version": "3.2.3", "rdma_gpudirect": "peermem"},
        "gpu04": {"nvidia_nvlink_domain": "rack1"},
    }


@pytest.fixture(scope="session")
def site(cluster, mirror, own_variables):
    def run(*options, playbook="site.yml", **variables):
        sysfs = {"preflight_sysfs": "/opt/railyard-lab/sys"}
        inventory = cluster.write_inventory(
            {
                "slurm_controller": {"ctl": "ctl"},
                "gpu_nodes": {node: (node, sysfs | own_variables[node]) for node in NODES},
            },
            **cluster.lab_variables(),
            enroot_enabled=False,
            nccl_tests_url=f"{mirror.url}/nccl-tests",
            nccl_tests_enabled="{{ inventory_hostname == 'gpu01' }}",
            nvidia_kernel=nvidia_stand_ins.KERNEL,
            nvidia_repository_url=f"{mirror.url}/cuda",
            nvidia_keyring_sha256=mirror.sha256("cuda/debian13/x86_64/cuda-keyring_1.1-1_all.deb"),
            rdma_doca_url=f"{mirror.url}/doca",
        )
        return cluster.play(playbook, *options, inventory=inventory, **variables)

    return run
