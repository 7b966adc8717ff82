from pathlib import Path

import pytest
from lab_cluster import lab
from mirror import served, unit

from railyard.lab.stand_ins.apt import Package, write_tree

NODES = ("gpu01", "gpu02", "gpu03", "gpu04")
RECEIVER = "http://127.0.0.1:8099"
# It reads what Grafana would read at its start, and serves nothing.
GRAFANA = """#!/usr/bin/python3
import configparser, glob, json, re
settings = configparser.ConfigParser(interpolation=None)
settings.read("/etc/grafana/grafana.ini")
assert len(open(re.fullmatch(r"\\$__file{(.*)}", settings["security"]["admin_password"])[1]).read()) > 30
assert all(json.load(open(path))["panels"] for path in glob.glob("/etc/grafana/railyard/*"))
json.load(open(settings["dashboards"]["default_home_dashboard_path"]))
"""


@pytest.fixture(scope="session")
def site(cluster):
    lab("up", "--nodes", "4")
    cluster.write("login", "/srv/receiver.py", (Path(__file__).parent / "receiver.py").read_text())
    cluster.root("login", "systemd-run python3 /srv/receiver.py")
    with served(cluster, "ctl", ["login"]) as mirror:
        files = {"/usr/sbin/grafana": GRAFANA} | unit(
            "grafana-server", "/usr/bin/setpriv --regid grafana --clear-groups --reuid grafana /usr/sbin/grafana"
        )
        grafana = Package("grafana", "0-1", files=files, postinst="useradd --system --user-group grafana")
        mirror.signer.publish_suite(mirror.root / "grafana", "stable", {"main": [grafana]})
        write_tree(mirror.root, {"grafana/gpg.key": mirror.signer.armoured_key})
        mirror.push()
    simulated = {"preflight_sysfs": "/opt/railyard-lab/sys"}
    inventory = cluster.write_inventory(
        {
            "slurm_controller": {"ctl": "ctl"},
            "slurm_login": {"login": "login"},
            "monitoring": {"login": "login"},
            "gpu_nodes": {node: (node, simulated) for node in NODES},
        },
        **cluster.lab_variables(),
        health_interval=5,
        health_tool_timeout=10,
        health_shared_percent=50,
        exporters_dcgm=True,
        grafana_url=f"{mirror.url}/grafana",
        prometheus_scrape_seconds=5,
        prometheus_pagerduty_key="5ec2e7" * 5 + "00",
        prometheus_pagerduty_url=f"{RECEIVER}/pagerduty",
        prometheus_slack_url=f"{RECEIVER}/slack",
        prometheus_webhook_url=f"{RECEIVER}/webhook",
        logs_elasticsearch_url=RECEIVER,
        logs_elasticsearch_user="writer",
        logs_elasticsearch_password='a"b\\c$d',
        accept_schedule="Sun 03:00",
        accept_storage_mib=8,
        accept_storage_seconds=1,
        accept_report_dir=str(cluster.scratch / "reports"),
    )

    def run(*options, playbook="site.yml", **variables):
        return cluster.play(playbook, *options, inventory=inventory, **variables)

    run.first = run("-vvv", "--diff")
    return run
