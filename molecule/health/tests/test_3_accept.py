"""The acceptance test through real Slurm, with real fio and simulated GPU tools."""

import json

from lab_cluster import eventually, lab

ACCEPT = "playbooks/accept.yml"


def newest_report(cluster):
    return json.loads(max((cluster.scratch / "reports").glob("*.json")).read_text())


def verdicts(report, node):
    return {check: cell["verdict"] for check, cell in report["nodes"][node].items()}


def test_a_slow_node_is_named_and_not_its_partner(cluster, site):
    eventually(lambda: cluster.root("ctl", "sinfo -h -o %T") == "idle", 120)
    lab("fault", "gpu02", "slow-link")
    try:
        assert "4 of 4 nodes tested, and gpu02 failed" in site(playbook=ACCEPT, ok=False).summary
    finally:
        lab("heal", "gpu02")
    report = newest_report(cluster)
    assert [check for check, verdict in verdicts(report, "gpu02").items() if verdict == "fail"] == ["nccl_pair", "rdma"]
    assert report["nodes"]["gpu02"]["rdma"]["slow_rails"] == ["mlx5_0"]
    assert report["nodes"]["gpu01"]["storage"]["value"] > 0
    assert "gpu02 failed" in site(playbook="playbooks/status.yml").summary
    assert cluster.root("ctl", "squeue -h; ls -A /home | grep accept || true") == ""


def test_a_busy_node_and_a_missing_tool_are_not_run_on_a_foreign_cluster(cluster, site):
    path = cluster.scratch / "foreign.yml"
    inventory = cluster.lab_inventory()
    hosts = {"provider_slurm": inventory["children"]["slurm_login"]}
    path.write_text(
        json.dumps({"all": {"vars": inventory["vars"] | {"ansible_user": "researcher"}, "children": hosts}})
    )
    cluster.root("gpu03", "mv /usr/local/bin/dcgmi /srv")
    with cluster.running_job("-w gpu04 --gpus=1") as job:
        run = cluster.play(
            ACCEPT, inventory=path, accept_report_dir=str(cluster.scratch / "reports"), accept_skip=["storage"]
        )
        assert cluster.job_state(job) == "RUNNING"
    cluster.root("gpu03", "mv /srv/dcgmi /usr/local/bin")
    assert "incomplete. 3 of 4 nodes tested" in run.summary
    assert "Not run: dcgm on gpu03: dcgmi is not installed" in run.summary
    assert verdicts(newest_report(cluster), "gpu01") == dict.fromkeys(
        ["gpus", "dcgm", "nccl_node", "nccl_pair", "rdma"], "pass"
    ) | {"storage": "not run"}
    assert "Nodes: 4 (" in cluster.play("playbooks/status.yml", inventory=path).summary


def test_the_scheduled_test(cluster, site):
    assert "Sun" in cluster.root("ctl", "systemctl list-timers railyard-accept")
    cluster.root("ctl", "systemctl start railyard-accept")
    report = json.loads(cluster.root("ctl", "cat /var/lib/railyard-accept/latest.json"))
    assert (report["failed_nodes"], report["nccl_all"]["verdict"], len(report["nodes"])) == ([], "pass", 4)
