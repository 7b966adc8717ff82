"""Real Prometheus, Alertmanager, node exporter, rsyslog and nftables."""

import json
import re
import shlex
from pathlib import Path
from urllib.parse import urlencode

import pytest
import yaml
from lab_cluster import ROOT, eventually, lab

HOSTS = ("ctl", "login", "gpu01")


def query(cluster, expression):
    url = "http://127.0.0.1:9090/api/v1/query?" + urlencode({"query": expression})
    fetch = "import sys, urllib.request; print(urllib.request.urlopen(sys.argv[1]).read().decode())"
    return json.loads(cluster.root("login", shlex.join(["python3", "-c", fetch, url])))["data"]["result"]


def received(cluster, name):
    return cluster.host("login").run(f"cat /srv/received-{name}").stdout


def test_no_secret_shows_and_a_second_run_changes_nothing(cluster, site):
    assert "5ec2e7" not in site.first.raw
    assert "c$d" not in site.first.raw
    site("--tags", "health", "--limit", "gpu04")
    assert site().changed_tasks == []


def test_a_fault_reaches_each_receiver(cluster, site):
    lab("fault", "gpu04", "xid79")
    try:
        for name in ("pagerduty", "slack", "webhook"):
            eventually(lambda name=name: "gpu04: GPU 0000:13:00 Xid 79" in received(cluster, name), 120)
    finally:
        lab("heal", "gpu04")
    event = json.loads(received(cluster, "pagerduty").splitlines()[-1])
    assert (event["event_action"], event["payload"]["severity"]) == ("trigger", "critical")
    assert received(cluster, "rejected") == ""


def test_each_alert_has_a_case_that_fires_and_one_that_does_not(cluster, site):
    cases = yaml.safe_load((Path(__file__).parent / "alert_cases.yml").read_text())
    rules = yaml.safe_load((ROOT / "roles/prometheus/files/alerts.yml").read_text())["groups"][0]["rules"]
    assert cases.keys() == {rule["alert"] for rule in rules}
    tests = [
        {
            "name": f"{alert} {side}",
            "interval": "1m",
            "input_series": [{"series": series, "values": values} for series, values in case[side].items()],
            "promql_expr_test": [
                {
                    "expr": f'count(ALERTS{{alertname="{alert}", alertstate="firing"}})',
                    "eval_time": "40m",
                    "exp_samples": [{"labels": "{}", "value": 1}] if side == "fires" else [],
                }
            ],
        }
        for alert, case in cases.items()
        for side in ("fires", "quiet")
    ]
    cluster.write(
        "login", "/srv/cases.yml", json.dumps({"rule_files": ["/etc/prometheus/railyard.rules"], "tests": tests})
    )
    assert "SUCCESS" in cluster.root("login", "promtool test rules /srv/cases.yml")


def test_every_panel_has_data(cluster, site):
    boards = [
        json.loads(line)
        for line in cluster.root(
            "login", "for f in /etc/grafana/railyard/*; do tr -d '\\n' <$f; echo; done"
        ).splitlines()
    ]
    assert sorted(board["title"] for board in boards) == ["Cluster", "Fabric", "Job", "Node", "Storage"]
    with cluster.running_job("-w gpu02 --gpus=2") as job:
        labelled = eventually(lambda: query(cluster, f'DCGM_FI_DEV_GPU_UTIL{{hpc_job="{job}"}}'))
        assert [row["metric"]["node"] for row in labelled] == ["gpu02"] * 2
        for board in boards:
            for variable in board["templating"]["list"]:
                metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]).groups()
                assert {"gpu02", job} & {row["metric"].get(label) for row in query(cluster, metric)}
            for panel in board["panels"]:
                rows = query(cluster, panel["targets"][0]["expr"].replace("$node", "gpu02").replace("$job", job))
                assert any(row["value"][1] != "NaN" for row in rows), panel["title"]
    eventually(lambda: not query(cluster, 'DCGM_FI_DEV_GPU_UTIL{hpc_job!=""}'))


def test_logs_reach_one_host_and_elasticsearch(cluster, site):
    cluster.root("gpu03", "systemd-cat -t trainer echo 'loss is \"nan\"'")
    eventually(lambda: 'loss is "nan"' in cluster.root("login", "cat /var/log/cluster/*.log"))
    eventually(lambda: re.search(r'"host": ?"gpu03".*loss is', received(cluster, "bulk")))


@pytest.mark.parametrize("host", HOSTS)
def test_nothing_of_the_monitoring_listens_on_every_address(cluster, site, host):
    sockets = [line.split()[4] for line in cluster.root(host, "ss -Hltnu").splitlines()]
    assert f"{cluster.address(host)}:9100" in sockets
    everywhere = {socket.rpartition(":")[2] for socket in sockets if re.match(r"\*|0.0.0.0|\[::\]", socket)}
    # SSH, Slurm, and the tests' own mirror.
    assert everywhere <= {"22", "6817", "6818", "6819", "8080"}


def test_the_firewall_lets_in_ssh_and_the_cluster_alone(cluster, site):
    assert "Set railyard_network" in site("--limit", "gpu01", ok=False, firewall_enabled=True).text
    # The operator's machine, at the start of the lab's network, is left outside.
    variables = {"firewall_enabled": True, "railyard_network": cluster.address("gpu01").rpartition(".")[0] + ".8/29"}
    variables["firewall_trusted_networks"] = [cluster.address("ctl")]
    connect = f"timeout 3 bash -c '</dev/tcp/{cluster.address('gpu01')}/9100'"
    assert cluster.host("login").run(connect).rc == 0
    site("--limit", "gpu01", "--tags", "firewall", **variables)
    assert [cluster.host(host).run(connect).rc == 0 for host in ("login", "gpu02", "ctl")] == [False, True, True]
    assert cluster.root("ctl", "srun -w gpu01,gpu02 --gpus-per-node=1 true") == ""
    assert not cluster.host("gpu01").service("railyard-firewall-undo.timer").is_running

    # Rules that no run has proven take themselves out.
    cluster.root("gpu01", "echo >>/etc/railyard/firewall.nft; systemctl restart railyard-firewall")
    assert cluster.host("gpu01").service("railyard-firewall-undo.timer").is_running
    cluster.root("gpu01", "systemctl start railyard-firewall-undo.service")
    eventually(lambda: cluster.host("login").run(connect).rc == 0)
