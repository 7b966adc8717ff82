"""accept, maintenance and a reboot through Slurm."""

import json
import re
import subprocess
import time

from lab_cluster import eventually, lab

from railyard.lab.lab import Lab
from railyard.lab.layout import Layout

NODES = ("gpu01", "gpu02", "gpu03", "gpu04")
ACCEPT, MAINTENANCE, STATUS = (f"playbooks/{name}.yml" for name in ("accept", "maintenance", "status"))


def newest_report(cluster):
    return json.loads(max((cluster.scratch / "reports").glob("*.json")).read_text())


def drained(cluster):
    return cluster.root("ctl", "sinfo -h -N -t drain,down -o '%N %E'").splitlines()


def boots(cluster, node):
    return cluster.root(node, "cat /opt/railyard-lab/remedies.log").split().count("reboot")


def login_message():
    ssh, *words = Lab(Layout.from_environment()).ssh_command("login", "researcher", [])
    return subprocess.run(
        [ssh, "-tt", *words], input="exit\n", capture_output=True, text=True, timeout=60, check=True
    ).stdout


def test_accept_blames_and_drains_the_right_node_and_tests_it_while_it_is_drained(cluster, site, sound):
    lab("fault", "gpu02", "slow-gpu")
    run = site("--limit", "gpu01,gpu02", playbook=ACCEPT, ok=False, accept_drain_failed=True)
    lab("heal", "gpu02")
    assert "2 of 2 nodes tested, and gpu02 failed" in run.summary
    assert drained(cluster) == ["gpu02 railyard accept: it failed nccl_node"]

    cluster.root("ctl", "scontrol update NodeName=gpu03 State=DRAIN Reason='RMA 1234'")
    waiting = cluster.user("sbatch --parsable -o /dev/null -w gpu03 --wrap true").stdout.strip()
    run = site("--limit", "gpu01,gpu02,gpu03", playbook=ACCEPT, accept_drained=True, accept_burn_in_seconds=5)
    assert "Returned to service: gpu02" in run.summary
    assert [row["burn_in"]["verdict"] for row in newest_report(cluster)["nodes"].values()] == ["pass"] * 3
    assert "same_result on gpu01, gpu02, gpu03: accept_python has no PyTorch" in run.summary
    assert (drained(cluster), cluster.job_state(waiting)) == (["gpu03 RMA 1234"], "PENDING")
    assert "No reservations" in cluster.root("ctl", "scontrol show reservations")
    cluster.root("ctl", "scontrol update NodeName=gpu03 State=RESUME")


def test_a_window_shows_in_status_and_at_login_and_accept_knows_of_it(cluster, site, sound):
    window = {"maintenance_start": time.strftime("%F %H:%M", time.gmtime(time.time() + 3600))}
    window["maintenance_message"] = "New cables; $(id) stays text."
    site(playbook=MAINTENANCE, **window)
    assert site(playbook=MAINTENANCE, **window).changed_tasks == []
    assert re.search(r"Maintenance from .*New cables; \$\(id\) stays text", login_message(), re.DOTALL)
    assert re.search(r"Maintenance: railyard-maintenance: in 5\d min", site(playbook=STATUS).summary)
    assert "set accept_minutes below that" in site(playbook=ACCEPT, ok=False).summary

    site(playbook=MAINTENANCE, maintenance_start="now")
    summary = site(playbook=STATUS).summary
    assert ("Nodes: 4 (4 maintenance)" in summary, "32 (0 in service" in summary) == (True, True)
    assert cluster.user("srun --immediate=2 true").rc != 0
    assert (
        "2 of 2 nodes tested"
        in site("--limit", "gpu01,gpu02", playbook=ACCEPT, accept_reservation="railyard-maintenance").summary
    )
    site(playbook=MAINTENANCE, maintenance_action="cancel")
    assert "Maintenance" not in login_message()
    assert cluster.user("srun --immediate=10 true").rc == 0


def test_a_rolling_patch_waits_for_jobs_and_keeps_an_administrators_drain(cluster, site, sound):
    cluster.root("ctl", "scontrol update NodeName=gpu03 State=DRAIN Reason=recabling")
    until_drained = "until sinfo -hn gpu02 -o %T | grep -q drain; do sleep 1; done; sleep 5"
    with cluster.running_job("-w gpu02 --gpus=1", until_drained) as job:
        site(playbook=MAINTENANCE, maintenance_action="patch", maintenance_batch=3)
        assert cluster.job_state(job) == "COMPLETED"
    assert ([boots(cluster, node) for node in NODES], drained(cluster)) == ([1] * 4, ["gpu03 recabling"])
    cluster.root("ctl", "scontrol update NodeName=gpu03 State=RESUME")


def test_slurm_can_reboot_a_node(cluster, sound):
    """The lab's hosts share the machine's time of boot, so Slurm cannot see that this one has come back."""
    cluster.root("ctl", "scontrol reboot ASAP nextstate=resume gpu02")
    log = "cat /opt/railyard-lab/remedies.log"
    eventually(lambda: lab("ssh", "gpu02", "--", log, check=False).stdout.split() == ["reboot"], 120)
