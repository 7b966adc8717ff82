"""Who controls the real Alertmanager, where its secrets go, and what turning the monitoring off leaves."""

import pytest
import yaml
from lab_cluster import eventually

AMTOOL = "amtool --alertmanager.url=http://127.0.0.1:9093"
SECRET = "0pen5esame"
# Prometheus rejects these paths, and nothing listens on port 9.
SECRETS = {
    "prometheus_webhook_url": f"http://127.0.0.1:9090/{SECRET}",
    "prometheus_slack_url": f"http://127.0.0.1:9090/slack/{SECRET}",
    "prometheus_pagerduty_key": SECRET,
    "prometheus_pagerduty_url": "http://127.0.0.1:9/",
}
UNITS = "prometheus prometheus-alertmanager prometheus-node-exporter railyard-alertmanager-guard"
# An empty variable means its default.
EMPTY = dict.fromkeys(("logs_enabled", "logs_keep_days", "prometheus_retention", "prometheus_rules"))


@pytest.fixture(scope="module")
def site(cluster):
    def run(*options, monitored=True, **variables):
        inventory = cluster.lab_inventory()
        if monitored:
            inventory["children"]["monitoring"] = {"hosts": {"login": None}}
        path = cluster.scratch / "monitored.yml"
        path.write_text(yaml.safe_dump({"all": inventory}))
        settings = SECRETS | EMPTY | {"grafana_enabled": False, "exporters_dcgm": False, "verify_job": False}
        return cluster.site("--tags", "monitoring", *options, inventory=path, **settings | variables)

    run.first = run("--limit", "login", "-vvv", "--diff")
    yield run
    run("--limit", "login,ctl", monitored=False)


def test_only_administrators_can_silence_alerts(cluster, site):
    silence = f"{AMTOOL} silence add alertname=Nothing -d 1m -c test"
    assert "refused" in cluster.user(silence).stderr
    assert cluster.host("login", "deploy").run(silence).rc == 0
    assert cluster.host("login").run(silence).rc == 0
    cluster.root("login", "nft delete table inet railyard_alertmanager")
    eventually(lambda: cluster.user(f"{AMTOOL} alert").rc != 0, 20)


def test_secrets_show_nowhere_even_when_they_are_wrong(cluster, site):
    cluster.root("login", f"{AMTOOL} alert add Test severity=critical")
    wrong = site("--limit", "login", "-vvv", "--diff", ok=False, prometheus_slack_url=f"ht tp://%zz/{SECRET}")
    assert "amtool rejects the new one" in wrong.text
    assert SECRET not in site.first.raw + wrong.raw
    eventually(lambda: "unexpected status code" in cluster.root("login", "journalctl -q -u prometheus-alertmanager"))
    places = "journalctl -q -o export; cat /var/log/cluster/*.log; ps -eww -o args"
    assert SECRET not in cluster.root("login", f"({places}) | tr -cd '[:print:]'")
    assert cluster.user(f"grep -rls {SECRET} /etc /run /var/log /var/lib/prometheus /tmp").stdout == ""


def test_a_full_disk_on_the_server_stops_no_other_host(cluster, site):
    targets = "/etc/prometheus/railyard-targets"
    cluster.root("login", f"mount -t tmpfs -o size=4k full {targets}; head -c 4096 /dev/zero >{targets}/filler")
    try:
        run = site("--limit", "ctl")
    finally:
        cluster.root("login", f"umount {targets}")
    assert "Prometheus was not told" in run.summary


def test_the_switches_take_a_nodes_hooks_away(cluster, site):
    hooks = "ls /usr/local/libexec/railyard/*.d /etc/rsyslog.d; systemctl is-active nvidia-dcgm-exporter || true"
    traces = {"job-labels", "10-railyard.conf", "active"}
    try:
        site("--limit", "gpu01", exporters_dcgm=True)
        assert traces <= set(cluster.root("gpu01", hooks).split())
        site("--limit", "gpu01", exporters_dcgm=False, logs_enabled=False)
        assert traces.isdisjoint(cluster.root("gpu01", hooks).split())
        assert cluster.host("gpu01").service("prometheus-node-exporter").is_running
    finally:
        site("--limit", "gpu01", monitored=False)


def test_an_emptied_group_stops_everything_and_keeps_the_data(cluster, site):
    foreseen = site("--limit", "login,ctl", "--check", "--diff", monitored=False)
    assert "stop prometheus-alertmanager" in foreseen.text
    assert cluster.host("login").service("prometheus").is_running
    site("--limit", "login,ctl", monitored=False)
    for host in ("login", "ctl"):
        states = cluster.host(host).run(
            f"systemctl is-active {UNITS} railyard-slurm-metrics; systemctl is-enabled {UNITS}"
        )
        assert {"active", "enabled"}.isdisjoint(states.stdout.split())
        assert "10514" not in cluster.root(host, "ss -Htanp state established state syn-sent state listening")
    assert cluster.root("login", "find /var/lib/prometheus/metrics2/wal /var/log/cluster/login.log -type f")
    assert "railyard_alertmanager" not in cluster.root("login", "nft list tables")
