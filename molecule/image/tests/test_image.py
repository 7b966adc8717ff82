import nvidia_stand_ins
from mirror import served

from railyard.lab import system
from railyard.lab.layout import Layout

IMAGE = "playbooks/image.yml"
IDENTITY = "cat /etc/machine-id /etc/hostname; ls /etc/ssh/ssh_host_* /etc/munge/* /etc/railyard/cluster-id 2>&-; true"


def inside(host, script):
    """Without SSH, which a sealed host no longer serves."""
    return system.podman("exec", Layout.from_environment().container(host), "sh", "-c", script).strip()


def test_a_host_without_gpus_gets_a_driver_that_is_not_loaded(cluster):
    with served(cluster, "login", ["gpu02"]) as mirror:
        nvidia_stand_ins.publish(mirror)
        variables = nvidia_stand_ins.take_driver_away(cluster, mirror, "gpu02")
    cluster.set_hardware("gpu02", gpus={"count": 0}, nvswitches={"count": 0})
    inventory = cluster.write_lone_inventory("gpu02")
    assert "railyard_image_gpu_model" in cluster.play(IMAGE, inventory=inventory, ok=False, **variables).text
    cluster.play(IMAGE, inventory=inventory, railyard_image_gpu_model="h100", **variables)
    assert (
        inside("gpu02", "dpkg -s nvidia-kernel-open-dkms cuda-toolkit-13-2 libnccl2 slurmd enroot | grep -c ' ok '")
        == "5"
    )
    assert '"installing": true' in inside("gpu02", "cat /etc/railyard/nvidia-driver.json")
    assert inside("gpu02", IDENTITY) == ""

    cluster.start_from_image_of("gpu02")
    run = cluster.site("--limit", "ctl,gpu02", **variables)
    assert "Test job: passed on gpu02 with 8 GPUs" in run.summary
    assert cluster.site("--limit", "ctl,gpu02", **variables).changed_tasks == []


def test_a_clusters_node_is_not_made_an_image(cluster):
    before = cluster.fingerprint("gpu02")
    assert "It belongs to a Railyard cluster" in cluster.play(IMAGE, "--limit", "gpu02", ok=False).text
    assert cluster.fingerprint("gpu02") == before
