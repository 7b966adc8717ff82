"""The health agent with its own files broken, and with more sick nodes than the budget allows."""

import pytest
from lab_cluster import eventually, lab

NODES = ("gpu01", "gpu02")


def drained(cluster):
    rows = cluster.root("ctl", "sinfo -h -N -t drain,down -o '%N %E'").splitlines()
    return dict(row.split(" ", 1) for row in rows)


def verdict(cluster, node):
    return cluster.host(node).run("railyard-health verdict").stdout


@pytest.fixture(autouse=True)
def all_in_service_afterwards(cluster):
    yield
    eventually(lambda: not drained(cluster), 90)


def test_a_full_run_directory_does_not_stop_a_drain(cluster):
    restarts = cluster.root("gpu02", "systemctl show -P NRestarts railyard-health")
    cluster.root("gpu02", "cd /run; mount -t tmpfs -o size=64k full railyard-health")
    try:
        cluster.root("gpu02", "head -c 64k /dev/zero >/run/railyard-health/filler")
        lab("fault", "gpu02", "xid79")
        eventually(lambda: "Xid 79" in drained(cluster).get("gpu02", ""), 25)
        assert cluster.root("gpu02", "systemctl show -P NRestarts railyard-health") == restarts
        assert cluster.host("gpu02").run("/usr/local/libexec/railyard/prolog.d/00-health").rc == 1
        assert verdict(cluster, "gpu02").startswith("unknown")
    finally:
        cluster.root("gpu02", "umount --lazy /run/railyard-health")
        lab("heal", "gpu02")


def test_damaged_settings_do_not_stop_a_drain_for_host_memory(cluster):
    record = "EDAC MC0: 1 UE memory read error on DIMM_A1 (channel:0 slot:0 page:0x1000 offset:0x0 grain:32)"
    cluster.root("gpu01", "cd /etc/railyard; cp -p health.json /run/health.json; truncate -s 40 health.json")
    try:
        cluster.root(
            "gpu01", f'systemctl restart railyard-health; echo "3,$(wc -l </dev/kmsg),0,-;{record}" >>/dev/kmsg'
        )
        eventually(lambda: "host memory MC0 has an uncorrected error" in drained(cluster).get("gpu01", ""), 25)
        eventually(lambda: "health.json is missing or damaged" in verdict(cluster, "gpu01"))
    finally:
        cluster.root("gpu01", "mv /run/health.json /etc/railyard; systemctl restart railyard-health")
        cluster.root("gpu01", "railyard-health clear")


def test_the_last_node_is_not_drained_by_its_agent_or_its_prolog_and_status_says_so(cluster):
    try:
        for node in NODES:
            lab("fault", node, "xid79")
        eventually(lambda: "the budget of drained nodes (1) is spent" in verdict(cluster, "gpu02"), 25)
        assert cluster.user("srun --immediate=20 -w gpu02 true").rc == 0
        assert list(drained(cluster)) == ["gpu01"]
        assert 'check="budget",level="fail"' in cluster.root("gpu02", "cat /run/railyard-metrics/health.prom")
        cluster.root("gpu01", "systemctl stop railyard-health")
        status = cluster.play("playbooks/status.yml").text
        assert "Not drained, because health_max_drained is reached: gpu02: GPU 0000:13:00 Xid 79" in status
        assert "No health agent runs: gpu01: " in status
        cluster.root("gpu01", "systemctl start railyard-health")
        lab("heal", "gpu01")
        eventually(lambda: list(drained(cluster)) == ["gpu02"], 90)
    finally:
        cluster.root("gpu01", "systemctl start railyard-health")
        for node in NODES:
            lab("heal", node)
        for node in NODES:
            cluster.root(node, "railyard-health clear")


def test_an_empty_variable_means_its_default_and_false_turns_the_agent_off(cluster):
    prolog = "/usr/local/libexec/railyard/prolog.d/00-health"
    try:
        cluster.site("--tags", "health", "--limit", "gpu02", health_enabled=False)
        assert not cluster.host("gpu02").file(prolog).exists
        assert "No health agent runs: gpu02: " in cluster.play("playbooks/status.yml").text
    finally:
        cluster.site("--tags", "health", "--limit", "gpu02", health_enabled=None, accept_skip=None)
    assert cluster.host("gpu02").service("railyard-health").is_running
    assert cluster.host("gpu02").file(prolog).exists


def test_the_acceptance_test_gives_empty_variables_their_defaults(cluster):
    empty = dict.fromkeys(f"accept_{name}" for name in ("minutes", "step_seconds", "dcgm_level", "nccl_program", "mpi"))
    eventually(lambda: cluster.root("ctl", "sinfo -h -o %T") == "idle")
    reports = str(cluster.scratch / "reports")
    run = cluster.play("playbooks/accept.yml", accept_skip=["storage"], accept_report_dir=reports, **empty)
    assert "2 of 2 nodes tested." in run.summary
    assert [line for line in ("Fail:", "Not run: dcgm", "Not run: nccl", "Not run: rdma") if line in run.summary] == []
