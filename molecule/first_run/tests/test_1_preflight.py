"""Bare hosts, before anything has been installed."""

from lab_cluster import lab

HOSTS = ("ctl", "login", "gpu01", "gpu02")
PREFLIGHT = "playbooks/preflight.yml"


def test_preflight_and_check_mode_change_nothing(cluster):
    before = [cluster.fingerprint(host) for host in HOSTS]
    assert "Ready: gpu01, gpu02" in cluster.play(PREFLIGHT).text
    assert "+NodeName=gpu01 " in cluster.site("--check", "--diff").raw
    assert [cluster.fingerprint(host) for host in HOSTS] == before


def test_every_problem_is_listed_at_once(cluster):
    inventory = cluster.write_inventory(
        {
            "slurm_controller": {"ctl": "ctl"},
            "slurm_login": {"login": ("login", {"preflight_min_free_mib": 10**12}), "again": "login"},
            "gpu_nodes": {"gpu01": ("gpu01", {"slurm_conf": {"MaxArraySize": 5}}), "gpu02": "gpu02"},
        },
        slurm_restrict_ssh="sometimes",
        preflight_max_clock_skew=[60],
        slurm_partitons=[],
        users_list=[{"name": "researcher", "sshkeys": []}],
        scripts_prolog=[{"name": "a", "src": "absent.sh"}],
        base_packages="{{ undefined_name }}",
    )
    lab("fault", "gpu02", "missing-gpu")
    cluster.root(
        "gpu01", "mv /etc/os-release /etc/os-release.kept; printf 'ID=rocky\\nVERSION_ID=9\\n' > /etc/os-release"
    )
    try:
        before = cluster.fingerprint("ctl")
        text = cluster.site(inventory=inventory, ok=False).text
        assert cluster.fingerprint("ctl") == before
    finally:
        lab("heal", "gpu02")
        cluster.root("gpu01", "mv /etc/os-release.kept /etc/os-release")
    for expected in (
        "It is the same machine as",
        "MiB of disk space free",
        "gpu01: Its system, rocky 9, is not supported",
        "gpu02: It has 7 of 8 GPUs",
        "gpu01: slurm_conf is cluster-wide",
        "slurm_restrict_ssh must be true or false",
        "preflight_max_clock_skew must be a whole number",
        "Did you mean slurm_partitions?",
        "users_list[0] has no option sshkeys. Did you mean ssh_keys?",
        "'a' cannot be read",
        "base_packages cannot be evaluated",
    ):
        assert expected in text


def test_a_skewed_clock_is_found(cluster):
    # A container shares the machine's clock, so only this host's Python is given another.
    cluster.root("gpu02", "apt-get update -qq; apt-get install -yqq --no-install-recommends faketime")
    cluster.root(
        "gpu02", "printf '#!/bin/sh\\nexec faketime -f +10m python3 \"$@\"\\n' > /opt/skewed; chmod 755 /opt/skewed"
    )
    nodes = {"gpu01": "gpu01", "gpu02": ("gpu02", {"ansible_python_interpreter": "/opt/skewed"})}
    inventory = cluster.write_inventory({"slurm_controller": {"ctl": "ctl"}, "gpu_nodes": nodes})
    text = cluster.play(PREFLIGHT, inventory=inventory, ok=False).text
    assert "Skipped: gpu02: Its clock is 5" in text or "Skipped: gpu02: Its clock is 600" in text
    assert "Ready: gpu01" in text


def test_missing_groups_are_named(cluster):
    inventory = cluster.write_inventory({"slurm_controller": {"ctl": "ctl"}, "gpu_node": {"gpu01": "gpu01"}})
    assert (
        "Did you mean gpu_nodes where the inventory says gpu_node?" in cluster.site(inventory=inventory, ok=False).text
    )
    inventory = cluster.write_inventory({"servers": {"gpu01": "gpu01"}})
    assert "no host in the group slurm_controller" in cluster.site(inventory=inventory, ok=False).text


def test_pitfall_a_misspelt_munge_key_is_not_ignored(cluster):
    text = cluster.site(ok=False, munge_kye="not-to-be-printed").text
    assert "munge_kye is not a Railyard variable. Did you mean munge_key?" in text
    assert "not-to-be-printed" not in text


def test_a_first_run_needs_the_controller(cluster):
    assert "Include it in --limit" in cluster.site("--limit", "gpu01", ok=False).text


def test_lab_ssh_passes_words_and_status_on(cluster):
    assert lab("ssh", "ctl", "--", "printf", "%s|", "a b", "$HOME").stdout == "a b|$HOME|"
    assert lab("ssh", "ctl", "--", "exit 7", check=False).returncode == 7
    assert "Its hosts: ctl, gpu01, gpu02, login" in lab("ssh", "gpu09", check=False).stderr
