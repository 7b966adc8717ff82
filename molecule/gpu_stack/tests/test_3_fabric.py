"""From a fabric that ibsim and OpenSM run, and from real LLDP, to where Slurm puts jobs."""

import re

import pytest
from fabrics import ibnetdiscover_text, rail_optimised
from lab_cluster import eventually

NODES = ("gpu01", "gpu02", "gpu03", "gpu04")
# ibsim has an adapter of its own, so the one that Railyard names is dropped.
ON_IBSIM = """#!/bin/sh
[ "$1" = -C ] && [ -e "/sys/class/infiniband/$2" ] || exit 2
exec ibsim-run /usr/sbin/ibnetdiscover
"""


def leaves(cluster):
    shown = re.findall(r"Level=0 .*Nodes=(\S+)", cluster.root("ctl", "scontrol show topology"))
    return sorted(cluster.root("ctl", f"scontrol show hostnames {nodes}").split() for nodes in shown)


@pytest.fixture(scope="module")
def fabric(cluster, site):
    # In order of their names, the nodes alternate between the two sets of leaves.
    cabling = rail_optimised([["gpu01", "gpu03"], ["gpu02", "gpu04"]])
    cabling["gpu04"] = cabling["gpu04"][:4]
    guids = {
        node: cluster.root(node, "cat /sys/class/infiniband/mlx5_[0-7]/node_guid | tr -d :").split() for node in NODES
    }
    # The adapters' descriptions name no host, so only their GUIDs can tell whose they are.
    text = re.sub(r"gpu0(\d) mlx5_", r"Factory Default Adapter \1", ibnetdiscover_text(cabling, guids))
    cluster.install("gpu01", "ibsim-utils libumad2sim0")
    cluster.write("gpu01", "/srv/fabric", text)
    cluster.write("gpu01", "/usr/local/sbin/ibnetdiscover", ON_IBSIM, "755")
    cluster.root(
        "gpu01", "systemd-run -u ibsim ibsim -n -s /srv/fabric; sleep 1; systemd-run -u sm ibsim-run opensm -d2"
    )
    eventually(lambda: "SUBNET UP" in cluster.host("gpu01").run("cat /var/log/opensm.log").stdout)


def test_a_job_that_fits_under_one_leaf_is_placed_there(cluster, site, own_variables, fabric):
    del own_variables["gpu04"]["nvidia_nvlink_domain"]
    assert "cabled unlike" not in site(slurm_topology="infiniband").summary
    assert leaves(cluster) == [["gpu01", "gpu03"], ["gpu02", "gpu04"]]
    user, job = cluster.host("ctl", "researcher"), "srun -N2 --gpus-per-node=4 hostname"
    assert sorted(user.check_output(job).split()) in leaves(cluster)
    with cluster.running_job("-w gpu01 --exclusive", on="ctl"):
        assert sorted(user.check_output(job).split()) == ["gpu02", "gpu04"]


def test_a_pulled_cable_is_reported_and_moves_nothing(cluster, site, fabric):
    guid = cluster.root("gpu03", "tr -d : < /sys/class/infiniband/mlx5_5/node_guid")
    cluster.root("gpu01", f"systemctl stop sm ibsim; sed -i 's/{guid}/0000000000abcd00/' /srv/fabric")
    cluster.root("gpu01", "systemd-run -u ibsim ibsim -n -s /srv/fabric; sleep 1")
    run = site("--tags", "slurm", slurm_topology="infiniband")
    assert "gpu03: It is cabled unlike its peers: it has no link to switch" in run.summary
    assert run.changed_tasks == []


def test_lldp_and_ipoib(cluster, site):
    for node, switch in zip(NODES, ("tor-a", "tor-a", "tor-b", "tor-b"), strict=True):
        # A cable whose far end is a port of the same host, where lldpd plays the switch.
        cluster.root(node, "ip link add ib0 type veth peer name port1; ip link set port1 up; ip link set ib0 up")
        settings = f"configure system hostname {switch}\nconfigure system interface pattern ib0,port1\n"
        cluster.write(node, "/etc/lldpd.d/lab.conf", settings + "configure lldp tx-interval 1\n")
    variables = {"slurm_topology": "lldp", "rdma_ipoib_networks": ["10.99.0.0/24"]}
    site(**variables)
    assert leaves(cluster) == [["gpu01", "gpu02"], ["gpu03", "gpu04"]]
    assert f" 10.99.0.{cluster.address('gpu02').rpartition('.')[2]}/24" in cluster.root(
        "gpu02", "ip -br address show ib0"
    )
