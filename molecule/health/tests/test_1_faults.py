"""From a fault to a drain, and back."""

import re
import time

import pytest
from lab_cluster import eventually, lab

NODES = ("gpu01", "gpu02", "gpu03", "gpu04")
REASONS = {
    "xid79": "GPU 0000:13:00 Xid 79 (fell off the bus): reboot the node",
    "missing-gpu": "it has 7 of 8 GPUs",
    "ecc": "uncorrectable memory errors",
    "remap-failure": "failed to remap a row: call for repair",
    "slowdown": "hardware slowdown: check its cooling",
    "pcie-width": "PCIe width of 8x, not 16x",
    "nvlink": "17 of 18 NVLinks",
    "fabric": "is not in the NVLink fabric (In Progress): reboot when idle",
    "driver-mismatch": "module and libraries differ",
    "ib-down": "port mlx5_0 is down",
    "ib-slow": "100 of 400 Gb/s",
    "ib-flap": "keeps going down",
    "ib-errors": "rising errors",
    "mount": "/home is not mounted",
    "disk-full": "/tmp is full",
}


def drained(cluster):
    rows = cluster.root("ctl", "sinfo -h -N -t drain,down -o '%N %E'").splitlines()
    return dict(row.split(" ", 1) for row in rows)


def verdict(cluster, node):
    return cluster.host(node).run("railyard-health verdict").stdout


def test_pitfall_a_fresh_cluster_raises_no_alarm(cluster, site):
    assert "4 of 4 nodes and 32 GPUs take jobs" in site.first.text
    eventually(lambda: [verdict(cluster, node) for node in NODES] == ["pass\n"] * 4)
    assert drained(cluster) == {}


@pytest.mark.parametrize(
    "kinds",
    [
        ("xid79", "ib-down", "slowdown"),
        ("ib-slow", "missing-gpu", "fabric"),
        ("ecc", "mount", "ib-flap"),
        ("driver-mismatch", "ib-errors", "nvlink"),
        ("remap-failure", "disk-full", "pcie-width"),
    ],
    ids=" ".join,
)
def test_pitfall_each_fault_drains_its_node_alone_until_it_is_healed(cluster, site, kinds):
    faults = dict(zip(NODES, kinds, strict=False))
    try:
        for node, kind in faults.items():
            lab("fault", node, kind)
        eventually(lambda: len(drained(cluster)) >= len(faults))
        reasons = drained(cluster)
        assert reasons.keys() == faults.keys()
        assert all(reasons[node].startswith("railyard health: ") for node in faults), reasons
        assert all(REASONS[kind] in reasons[node] for node, kind in faults.items()), reasons
    finally:
        for node in faults:
            lab("heal", node)
    eventually(lambda: not drained(cluster), 120)


def test_what_is_not_one_nodes_hardware_drains_nothing(cluster, site):
    faults = [("gpu01", "xid13"), ("gpu01", "acs"), ("gpu02", "hung-tool")]
    try:
        for node, kind in [*faults, ("gpu03", "no-subnet-manager"), ("gpu04", "no-subnet-manager")]:
            lab("fault", node, kind)
        shared = "grep -c 'level=\"shared\"' /run/railyard-metrics/health.prom"
        eventually(lambda: all(cluster.host(node).run(shared).rc == 0 for node in NODES[2:]))
        eventually(lambda: verdict(cluster, "gpu02").startswith("unknown\n- nvidia-smi failed"))
        assert re.fullmatch(r"warn\n- ACS is on between GPU and adapter .*\n", verdict(cluster, "gpu01"))
        assert drained(cluster) == {}
        assert "Warning: gpu03, gpu04: port mlx5_0 has no subnet manager" in site(playbook="playbooks/status.yml").text
    finally:
        for node in NODES:
            lab("heal", node)
    eventually(lambda: [verdict(cluster, node) for node in NODES] == ["pass\n"] * 4)


def test_an_administrators_drain_stays_and_a_reboot_waits_for_the_job(cluster, site):
    site("--tags", "health", "--limit", "gpu04", health_max_reboots=1)
    booted = "systemctl show -P UserspaceTimestampMonotonic"
    before = cluster.root("gpu04", booted)
    cluster.root("ctl", "scontrol update NodeName=gpu03 State=DRAIN Reason=recabling")
    try:
        with cluster.running_job("-w gpu04 --gpus=1") as job:
            for node in NODES[2:]:
                lab("fault", node, "ecc")
            eventually(lambda: "gpu04" in drained(cluster) and verdict(cluster, "gpu03").startswith("fail"))
            lab("heal", "gpu03")
            time.sleep(20)
            assert (cluster.job_state(job), cluster.root("gpu04", booted)) == ("RUNNING", before)
        eventually(lambda: lab("ssh", "gpu04", "--", booted, check=False).stdout.strip() not in ("", before))
        eventually(lambda: verdict(cluster, "gpu04").startswith("fail"))
        assert drained(cluster)["gpu03"] == "recabling"
    finally:
        lab("heal", "gpu04")
        cluster.root("ctl", "scontrol update NodeName=gpu03 State=RESUME")
    eventually(lambda: not drained(cluster), 120)
    events = [line.split()[2] for line in cluster.root("gpu04", "railyard-health history").splitlines()]
    assert events == ["drain", "reboot", "resume"]


def test_pitfall_the_prolog_only_reads_the_verdict_and_the_job_goes_elsewhere(cluster, site):
    # As in the second between the agent's verdict and its drain.
    cluster.root("gpu01", "systemctl stop railyard-health; echo sick >/run/railyard-health/refuse-jobs")
    try:
        assert cluster.host("gpu01").run("PATH=/none /usr/local/libexec/railyard/prolog.d/00-health").rc == 1
        job = cluster.user("sbatch --parsable -o /dev/null -x gpu0[3-4] --gpus=1 --wrap true").stdout.strip()
        eventually(lambda: "gpu01" in drained(cluster))
        eventually(lambda: cluster.job_state(job) == "PENDING")
        assert "held" not in cluster.root("ctl", f"squeue -h -j {job} -o %r").lower()
        cluster.root("ctl", f"scontrol update JobId={job} StartTime=now")
        eventually(lambda: cluster.job_state(job) == "COMPLETED", 150)
    finally:
        cluster.root("gpu01", "systemctl start railyard-health")
    eventually(lambda: not drained(cluster), 120)
