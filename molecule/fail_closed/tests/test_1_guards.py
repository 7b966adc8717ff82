"""Each guard, with its source down or damaged, under running jobs."""

import pytest
import yaml
from breakage import STORE, follow_commands, full_disk, jobs_throughout, other_cgroup_plugin, swapped_inventory
from lab_cluster import eventually

RENAMED = {"slurm_partitions": [{"name": "train"}]}


@pytest.fixture(scope="module")
def jobs_are_intact(cluster):
    with jobs_throughout(cluster) as are_intact:
        yield are_intact


@pytest.fixture(autouse=True)
def no_job_is_lost(jobs_are_intact):
    yield
    jobs_are_intact()


def slurm(cluster, limit="ctl", **options):
    return cluster.site("--tags", "slurm", "--limit", limit, **options)


def test_a_stopped_controller_is_asked_before_a_partition_goes(cluster):
    cluster.root("ctl", "systemctl stop slurmctld")
    assert "partition gpu still has jobs" in slurm(cluster, ok=False, **RENAMED).text


def test_a_stopped_controller_is_not_started_without_its_queue(cluster):
    state = "/var/lib/slurm/slurmctld"
    cluster.root(
        "ctl", f"systemctl stop slurmctld; cp -p {state}/job_state {state}/job_state.old; : > {state}/job_state"
    )
    run = slurm(cluster, ok=False)
    assert "starting it would kill jobs" in run.text
    assert follow_commands(cluster, run)
    slurm(cluster)


def test_no_node_is_removed_while_the_controller_cannot_be_asked(cluster):
    cluster.root("ctl", "systemctl stop slurmctld")
    run = cluster.play("playbooks/remove_nodes.yml", remove_nodes_names="gpu02", ok=False)
    assert follow_commands(cluster, run)
    assert cluster.host("gpu02").service("slurmd").is_running


def test_an_empty_stored_key_reaches_no_host(cluster):
    cluster.root("ctl", f": > {STORE}/secrets/munge.key")
    run = slurm(cluster, "all", ok=False)
    assert (run.changed_tasks, cluster.host("gpu01").file("/etc/munge/munge.key").size) == ([], 128)
    assert follow_commands(cluster, run)


def test_a_missing_record_removes_no_node(cluster):
    cluster.root("ctl", f"rm {STORE}/nodes/gpu02.json")
    assert "Run site.yml with gpu02 included" in slurm(cluster, "gpu01", ok=False).text
    assert "2 of 2 nodes" in slurm(cluster, "gpu02").summary


@pytest.mark.parametrize("key", ["CgroupPlugin", "TaskProlog"])
def test_a_setting_that_only_the_nodes_reject_is_taken_back(cluster, key):
    variables = {
        "CgroupPlugin": {"slurm_cgroup_conf": {key: other_cgroup_plugin(cluster)}},
        "TaskProlog": {"slurm_conf": {key: "/no/such/program"}},
    }
    assert "the previous one stays" in slurm(cluster, ok=False, **variables[key]).text
    assert cluster.root("ctl", "scontrol show reservations") == "No reservations in the system"
    assert cluster.user("srun --immediate=20 -N2 true").rc == 0


def test_swapped_addresses_rename_no_machine(cluster):
    run = cluster.site("--tags", "base,slurm", inventory=swapped_inventory(cluster), ok=False)
    assert "gpu01: It is the machine that the cluster knows as gpu02" in run.text
    assert run.changed_tasks == []


@pytest.mark.parametrize(("line", "complaint"), [("ehco hello", "status 127"), ("if true; then", "Syntax error")])
def test_a_typo_in_a_prolog_fails_the_run_and_drains_no_node(cluster, line, complaint):
    scripts = [{"name": "greet", "content": f"#!/bin/sh\n{line}\n"}]
    assert complaint in slurm(cluster, "gpu_nodes", ok=False, scripts_prolog=scripts).text
    assert cluster.user("srun --immediate=20 -N2 true").rc == 0
    assert cluster.root("ctl", "sinfo -hR") == ""
    slurm(cluster, "gpu_nodes")


def test_a_typo_in_slurmdbd_conf_leaves_accounting_running(cluster):
    run = slurm(cluster, ok=False, slurm_dbd_conf={"PurgeJobsAfter": "12months"})
    assert all(part in run.text for part in ("PurgeJobsAfter", "The previous files are back"))
    assert "RUNNING" in cluster.root("ctl", "sacct -aXn -o State")


def test_a_missing_spank_plugin_is_named_and_crashes_nothing(cluster):
    started = "systemctl show -P MainPID slurmctld"
    before = cluster.root("ctl", started)
    assert "requires /missing.so" in slurm(cluster, ok=False, slurm_plugstack=["required /missing.so"]).text
    assert cluster.root("ctl", started) == before


def test_a_full_store_is_found_before_anything_changes(cluster):
    with full_disk(cluster, "ctl", STORE):
        assert f"The disk of {STORE} is full" in slurm(cluster, ok=False, slurm_conf={"MaxArraySize": 77}).text
        assert "MaxArraySize" not in cluster.root("ctl", "cat /etc/slurm/slurm.conf")


def test_a_run_lifts_no_drain_whose_cause_it_has_not_seen_to(cluster):
    cluster.play("playbooks/remove_nodes.yml", remove_nodes_names="gpu02", remove_nodes_timeout=1, ok=False)
    half_changed = "railyard site: its software is changing (unfinished: storage)"
    cluster.root("ctl", f"scontrol update NodeName=gpu01 State=DRAIN Reason='{half_changed}'")
    try:
        assert "0 of 2 nodes" in cluster.site("--tags", "users", "--limit", "gpu_nodes").summary
        assert "1 of 2 nodes" in cluster.site("--tags", "storage", "--limit", "gpu_nodes").summary
        assert "it is being removed" in cluster.node("gpu02")
    finally:
        cluster.host("ctl").run("scontrol update NodeName=gpu[01-02] State=RESUME")


def test_open_modes_and_masked_units_are_mended(cluster):
    modes = {
        "gpu01": {"/etc/pam.d/sshd": "644", "/usr/local/libexec/railyard/prolog.d": "755", "/etc/railyard": "755"},
        "ctl": {"/etc/slurm/slurm.conf": "644", STORE: "700", f"{STORE}/secrets/munge.key": "600"},
    }
    for host, paths in modes.items():
        cluster.root(host, f"chmod a+rwX {' '.join(paths)}")
    cluster.root("gpu01", "systemctl mask slurmd")
    cluster.root("ctl", "systemctl mask slurmctld")
    slurm(cluster, "ctl,gpu01")
    for host, paths in modes.items():
        assert cluster.root(host, f"stat -c %a {' '.join(paths)}").split() == list(paths.values())
    assert cluster.root("gpu01", "systemctl is-enabled slurmd") == "enabled"
    assert cluster.root("ctl", "systemctl is-enabled slurmctld") == "enabled"


def test_the_test_job_is_still_owed_after_an_interrupted_run(cluster):
    cluster.root("gpu01", "rm /usr/local/libexec/railyard/prolog.d/00-health")
    cluster.site("--tags", "health", "--limit", "gpu01", kill_at=("Drain bad nodes", 1))
    run = cluster.site("--tags", "health", "--limit", "gpu01")
    assert run.changed_tasks == []
    assert "Test job: passed on gpu01" in run.summary


def test_a_removed_file_restarts_its_service_in_a_later_run(cluster):
    watched, started = "/etc/default/railyard-example", "systemctl show -P InvocationID systemd-logind"
    tasks = [
        {"railyard.gpu.ensure": {"files": [{"path": watched, "state": "absent"}]}},
        {"railyard.gpu.ensure": {"services": [{"name": "systemd-logind", "watch": [watched]}]}},
    ]
    playbook = cluster.scratch / "removal.yml"
    playbook.write_text(yaml.safe_dump([{"hosts": "login", "become": True, "gather_facts": False, "tasks": tasks}]))
    cluster.root("login", f"touch {watched}; systemctl restart systemd-logind")
    before = cluster.root("login", started)
    cluster.play(str(playbook))
    eventually(lambda: cluster.root("login", started) != before, 5)
