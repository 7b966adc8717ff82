import re

from lab_cluster import lab

KERNEL_SOURCE = "__global__ void twice(float *x) { x[threadIdx.x] *= 2; }\n"


def prepare(cluster, node, position=0):
    """A PCIe server without a driver. Returns a kernel of the archive, newest first, as ours is not there."""
    lab("fault", node, "no-driver")
    cluster.set_hardware(node, nvswitches={"count": 0})
    cluster.root(node, "apt-get update -qq")
    offered = cluster.root(node, "apt-cache show linux-headers-amd64")
    return re.findall(r"Depends: linux-headers-(\S+)", offered)[position]


def install_gpu_stack(cluster, node, ok=True, **variables):
    nodes = {node: (node, {"preflight_sysfs": "/opt/railyard-lab/sys"} | variables)}
    inventory = cluster.write_inventory({"slurm_controller": {"ctl": "ctl"}, "gpu_nodes": nodes})
    return cluster.site("--tags", "gpu", inventory=inventory, ok=ok)


def test_nvcc_compiles_a_kernel(cluster):
    install_gpu_stack(cluster, "gpu01", cuda_version="12.4", cuda_origin="distribution")
    cluster.write("gpu01", "/tmp/twice.cu", KERNEL_SOURCE)
    assert ".entry _Z5twicePf" in cluster.host("gpu01", "deploy").check_output(
        "nvcc -arch=sm_90 --ptx -o /dev/stdout /tmp/twice.cu"
    )
    cluster.host("gpu01", "deploy").check_output("nvcc -arch=sm_90 -c -o /tmp/twice.o /tmp/twice.cu")


def test_debian_13s_driver_fails_to_build_and_the_run_says_why(cluster):
    """When Debian mends its package, this fails. Then update docs/gpu-stack.md too."""
    variables = {"nvidia_kernel": prepare(cluster, "gpu02"), "nvidia_driver_origin": "distribution"}
    text = install_gpu_stack(cluster, "gpu02", ok=False, **variables).text
    assert re.search(r"The compiler said: .* error: .* Likely cause: this driver is older than the kernel", text)


def test_dkms_builds_debian_12s_driver(cluster):
    lab("up", "--nodes", "3", "--image", "debian-12")
    # The point release's kernel. The security archive's has the interface that breaks Debian 13's driver too.
    kernel = prepare(cluster, "gpu03", -1)
    # Its own Slurm is too old for preflight. With --tags gpu, this repository is never used.
    repository = {"url": "file:/unused", "key": "BEGIN PGP PUBLIC KEY BLOCK"}
    variables = {"nvidia_driver_origin": "distribution", "nvidia_kernel": kernel, "slurm_repository": repository}
    # The real nvidia-persistenced needs a real GPU, so the run stops before it.
    text = install_gpu_stack(cluster, "gpu03", ok=False, reboot_allowed=False, **variables).text
    assert "It needs a reboot, and reboot_allowed is off" in text, text.partition("fatal:")[2][:3000]
    assert re.search(rf"nvidia.*/535\.[\d.]+, {kernel}, x86_64: installed", cluster.root("gpu03", "dkms status"))
    assert cluster.host("gpu03").run("nvidia-smi").rc == 9
