"""A marked value in every secret variable must turn up in no output, log or process list."""

import base64
import secrets
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from lab_cluster import eventually

from plugins.plugin_utils.variables import specs

HOSTS = ("ctl", "login", "gpu01", "gpu02")
CLOSED_PORT = "127.0.0.1:9"
LOUD = ("-vvv", "--diff")
# Every secret holds this, so that one search finds any of them. It is also a valid key for PagerDuty.
MARK = secrets.token_hex(16)


def script(name, ending=""):
    return [{"name": name, "secret": True, "content": f"#!/bin/sh\ntoken={MARK}\n{ending}\n"}]


SECRETS = {
    "munge_key": base64.b64encode(MARK.encode() * 3).decode(),
    "slurm_dbd_conf": {"StoragePass": MARK},
    "enroot_credentials": [{"registry": "registry.example", "login": "robot", "password": MARK}],
    "logs_elasticsearch_password": MARK,
    "prometheus_pagerduty_key": MARK,
    "prometheus_slack_url": f"http://{CLOSED_PORT}/slack/{MARK}",
    "prometheus_webhook_url": f"http://{CLOSED_PORT}/hook?token={MARK}",
    "prometheus_rules": [{"alert": "Always", "expr": "vector(1)", "labels": {"severity": "critical"}}],
    **{f"scripts_{kind}": script(kind) for kind in ("prolog", "epilog", "controller_prolog", "controller_epilog")},
    **{f"scripts_{kind}": script(kind, "echo $token") for kind in ("all", "controller", "login", "compute")},
}
# These need a server that this lab lacks. The scenarios team and repair search for them.
SEARCHED_ELSEWHERE = {"directory_bind_password", "repair_bmc_password"}
SETTINGS = {
    "grafana_enabled": False,
    "logs_elasticsearch_url": f"http://{CLOSED_PORT}",
    "logs_elasticsearch_user": "writer",
    "prometheus_pagerduty_url": f"http://{CLOSED_PORT}/pagerduty",
    "accept_storage_mib": 8,
    "accept_storage_seconds": 1,
}


def forms(secret):
    """Plain, in hex, and in base64 at each of the three places where it can begin."""
    in_base64 = [base64.b64encode(b"\0" * shift + secret).decode()[4:-4] for shift in range(3)]
    return [secret.decode(errors="replace"), secret.hex(), *in_base64]


def leaks(text, wanted):
    # Ansible folds long lines, and logs write a line break as \n.
    joined = "".join(text.replace("\\n", "").split())
    return [joined[max(0, at - 200) : at] for form in wanted if (at := joined.find(form)) >= 0]


@contextmanager
def command_lines():
    """The lab's hosts are containers, so this machine's list has their processes too."""
    seen, done = set(), threading.Event()

    def watch():
        while not done.wait(0.05):
            for path in Path("/proc").glob("[0-9]*/cmdline"):
                with suppress(OSError):
                    seen.add(path.read_bytes().decode(errors="replace"))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield seen
    finally:
        done.set()
        watcher.join()


def test_every_secret_variable_is_planted():
    assert {name for name, spec in specs().items() if spec.get("no_log")} <= SECRETS.keys() | SEARCHED_ELSEWHERE


def test_the_search_finds_what_is_there():
    encoded = base64.b64encode(f"x{MARK}".encode()).decode()
    assert leaks(f"'{encoded[:20]}\\n\\n{encoded[20:]}'", forms(MARK.encode()))


def test_no_secret_reaches_an_output_a_log_or_a_command_line(cluster):
    simulated = {"preflight_sysfs": "/opt/railyard-lab/sys"}
    groups = {"slurm_controller": {"ctl": "ctl"}, "slurm_login": {"login": "login"}, "monitoring": {"login": "login"}}
    groups["gpu_nodes"] = {node: (node, simulated) for node in ("gpu01", "gpu02")}
    inventory = cluster.write_inventory(groups, **cluster.lab_variables(), **SETTINGS)
    backups, texts = cluster.scratch / "secret-backups", {}

    def play(name, *options, **variables):
        run = cluster.play(f"playbooks/{name}.yml", *LOUD, *options, inventory=inventory, **SECRETS | variables)
        texts[f"run {len(texts)}, {name}"] = run.raw

    with command_lines() as seen:
        play("rotate_key")
        play("preflight")
        play("site")
        assert cluster.user("srun -N2 true").rc == 0
        play("status")
        play("accept", ok=None, accept_report_dir=str(cluster.scratch / "reports"))
        play("upgrade", "--check", "--limit", "gpu01")
        play("backup", backup_dir=str(backups))
        play("restore", "--check", restore_archive=str(next(backups.iterdir())), restore_overwrite=True)
        play("remove_nodes", "--check", remove_nodes_names="gpu02")
        # Errors like to quote what they are about.
        failing = ("--tags", "slurm", "--limit", "ctl,gpu01,gpu02")
        play("site", *failing, ok=False, scripts_compute=script("fails", "echo $token >&2; exit 1"))
        play("site", *failing, ok=False, scripts_prolog=script("prolog", f"if {MARK}; then )"))
        play("site", *failing, ok=False, slurm_dbd_conf={"StoragePass": MARK, "NoSuchKey": 1})
        play("preflight", ok=False, munge_key=f"{MARK}!", enroot_credentials=[{"registry": "a", "passwd": MARK}])

    texts["command lines"] = "\n".join(seen)
    assert "slurmdbd" in texts["command lines"]
    for host in HOSTS:
        cluster.root(host, "logger the-end-of-the-runs")
        eventually(
            lambda host=host: cluster.host("login").run(f"grep -q the-end-of /var/log/cluster/{host}.log").rc == 0
        )
        texts[f"journal of {host}"] = cluster.root(host, "journalctl --all --output=export | tr -cd '[:print:]\\n'")
        logs = "find /var/log -type f ! -path '*/journal/*' -exec cat {} + | tr -cd '[:print:]\\n'"
        texts[f"/var/log of {host}"] = cluster.root(host, logs)
    assert cluster.root("gpu01", "cat /etc/munge/munge.key") == MARK * 3
    cluster.site()
    assert {place: found for place, text in texts.items() if (found := leaks(text, forms(MARK.encode())))} == {}
