import time

import pytest
from lab_cluster import eventually, lab

RESTORE = "playbooks/restore.yml"


def test_a_node_is_removed_only_when_its_jobs_have_ended(cluster):
    def remove(names, **options):
        return cluster.play("playbooks/remove_nodes.yml", remove_nodes_names=names, **options)

    assert "no node gpu09" in remove("gpu[02,09]", ok=False).text
    with cluster.running_job("-w gpu02 --gpus=1") as job:
        assert "Jobs still run on gpu02" in remove("gpu02", ok=False, remove_nodes_timeout=1).text
        assert cluster.job_state(job) == "RUNNING"
    with cluster.running_job("-w gpu01 --gpus=1") as job:
        assert "Still holding the cluster's key: none" in remove(["gpu02"]).summary
        assert cluster.job_state(job) == "RUNNING"
    assert "gpu02" not in cluster.root("ctl", "sinfo -N; cat /etc/slurm/*.conf; ls /var/lib/railyard/nodes")
    assert not cluster.host("gpu02").file("/etc/munge/munge.key").exists
    cluster.site("--limit", "gpu02")
    assert cluster.user("srun -w gpu01,gpu02 true").rc == 0


def test_a_fresh_controller_gets_the_queue_and_the_history_back(cluster):
    done = cluster.user("srun --gpus=3 printenv SLURM_JOB_ID").stdout.strip()
    held = cluster.user("sbatch --parsable --hold -o ~/held --wrap 'echo ran'").stdout.strip()
    with cluster.running_job("-w gpu01 --gpus=1") as running:
        cluster.play("playbooks/backup.yml", backup_dir=str(cluster.scratch / "backups"))
        (archive,) = (cluster.scratch / "backups").iterdir()
        assert archive.stat().st_mode & 0o777 == 0o600
        assert "set restore_overwrite" in cluster.play(RESTORE, ok=False, restore_archive=str(archive)).text

        others = ("login", "gpu01", "gpu02")
        before = [cluster.fingerprint(host) for host in others]
        cluster.destroy("ctl")
        lab("up")
        (cluster.scratch / "cut.tar.gz").write_bytes(archive.read_bytes()[:-500])
        run = cluster.play(RESTORE, ok=False, restore_archive=str(cluster.scratch / "cut.tar.gz"))
        assert "no whole Railyard backup" in run.text
        assert not cluster.host("ctl").file("/var/lib/railyard").exists

        assert list(cluster.play(RESTORE, restore_archive=str(archive)).changed) == ["ctl", "localhost"]
        assert [cluster.fingerprint(host) for host in others] == before
        assert [cluster.job_state(job) for job in (running, held)] == ["RUNNING", "PENDING"]
        assert "gres/gpu=3" in cluster.root("ctl", f"sacct -Xn -P -j {done} -o AllocTRES")
        cluster.root("ctl", f"scontrol release {held}")
        eventually(lambda: cluster.user("cat ~/held").stdout == "ran\n")
        assert cluster.root("gpu01", "grep -slx sleep /proc/[0-9]*/comm")
    assert cluster.site().changed_tasks == []


@pytest.fixture
def with_standby(cluster):
    simulated, nodes = {"preflight_sysfs": "/opt/railyard-lab/sys"}, cluster.lab_inventory()["children"]["gpu_nodes"]
    groups = {
        "slurm_controller": {"ctl": "ctl", "login": "login"},
        "gpu_nodes": {node: (node, simulated) for node in nodes["hosts"]},
    }
    return cluster.write_inventory(groups, **cluster.lab_variables())


def test_a_standby_takes_over_and_no_job_is_lost(cluster, with_standby):
    assert "A standby needs shared state" in cluster.site(inventory=with_standby, ok=False).text
    last = int(cluster.user("srun printenv SLURM_JOB_ID").stdout)
    eventually(lambda: cluster.root("ctl", "squeue -h") == "")
    cluster.site(inventory=with_standby, slurm_conf={"StateSaveLocation": "/home/slurm-state", "SlurmctldTimeout": 10})

    def submit(options):
        return cluster.user(f"sbatch --parsable --no-requeue -o /dev/null {options}").stdout.strip()

    running = submit("-N2 --wrap 'until [ -e ~/go ]; do sleep 1; done'")
    queued = submit(f"-N2 -d afterok:{running} --wrap 'srun true'")
    eventually(lambda: cluster.job_state(running) == "RUNNING")
    assert int(running) > last
    time.sleep(6)  # slurmctld saves its queue within five seconds.
    lab("stop", "ctl")
    try:
        states = f"squeue -h -t all -j {running},{queued} -S i -o %T"
        eventually(lambda: cluster.user(states).stdout.split() == ["RUNNING", "PENDING"], 180)
        cluster.user("touch ~/go")
        eventually(lambda: cluster.user(states).stdout.split() == ["COMPLETED"] * 2, 180)
    finally:
        lab("start", "ctl")
    history = f"sacct -Xn -j {running},{queued} -o State"
    eventually(lambda: cluster.host("ctl").run(history).stdout.split() == ["COMPLETED"] * 2, 180)
