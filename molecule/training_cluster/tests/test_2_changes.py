"""Changing a live cluster by running site.yml again."""

import subprocess

import pytest
from lab_cluster import eventually

HOSTS = ("ctl", "login", "gpu01", "gpu02")


def test_check_mode_shows_a_hand_edit_and_the_run_mends_it(cluster):
    assert cluster.site("--check", "--diff").changed_tasks == []
    cluster.root("ctl", "echo 'NoSuchKey=by-hand' >> /etc/slurm/slurm.conf")
    cluster.root("gpu02", "echo '* - nofile 77' >> /etc/security/limits.d/90-railyard.conf")
    before = [cluster.fingerprint(host) for host in HOSTS]
    checked = cluster.site("--check", "--diff")
    assert "-NoSuchKey=by-hand" in checked.raw
    assert "-* - nofile 77" in checked.raw
    assert [cluster.fingerprint(host) for host in HOSTS] == before
    assert "Test job: passed on gpu01, gpu02 with 16 GPUs" in cluster.site().summary
    assert "by-hand" not in cluster.host("ctl").file("/etc/slurm/slurm.conf").content_string


def test_a_service_on_older_configuration_restarts_though_no_file_differs(cluster):
    started = "systemctl show -P InvocationID slurmd"
    before = [cluster.root(node, started) for node in ("gpu01", "gpu02")]
    cluster.root("gpu01", "touch /etc/systemd/system/slurmd.service.d/railyard.conf")
    with cluster.running_job("-N2 --exclusive") as job:
        run = cluster.site()
        assert cluster.job_state(job) == "RUNNING"
    assert "Test job: not run (no idle node)" in run.summary
    assert [cluster.root(node, started) == old for node, old in zip(("gpu01", "gpu02"), before, strict=True)] == [
        False,
        True,
    ]


def test_names_survive_a_rewrite_of_etc_hosts(cluster):
    cluster.root("gpu01", "printf '127.0.1.1 gpu01.cloud gpu01\\n127.0.0.1 localhost\\n' > /etc/hosts")
    eventually(lambda: cluster.host("gpu01").run("getent ahostsv4 gpu02").stdout.startswith(cluster.address("gpu02")))
    assert set(cluster.root("gpu01", "getent ahostsv4 gpu01 | cut -d' ' -f1").split()) == {cluster.address("gpu01")}


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        ({"slurm_conf": {"NoSuchKey": 1}}, "NoSuchKey"),
        ({"slurm_conf": {"SelectTypeParameters": "CR_GPU_MEMORY"}}, "SelectTypeParameter"),
        ({"slurm_conf": {"AccountingStorageTRES": "gpu,gres/gpu"}}, "Unknown tres type"),
        ({"slurm_conf": {"TaskPlugin": "task/cgroups"}}, "no plugin task/cgroups"),
        ({"slurm_cgroup_conf": {"ConstrainDevises": True}}, "ConstrainDevises"),
        ({"slurm_partitions": [{"name": "renamed"}]}, "partition gpu still has jobs"),
        ({"slurm_conf": {"StateSaveLocation": "/var/tmp"}}, "StateSaveLocation cannot change"),
    ],
)
def test_a_bad_configuration_never_replaces_the_working_one(cluster, variables, complaint):
    checksums = "cd /etc/slurm; sha256sum *.conf /etc/systemd/system/slurmctld.service.d/*; ls -A"
    before = cluster.root("ctl", checksums)
    with cluster.running_job("--gres=gpu:1") as job:
        assert complaint in cluster.site("--limit", "ctl", "--tags", "slurm", ok=False, **variables).text
        assert cluster.root("ctl", checksums) == before
        assert cluster.job_state(job) == "RUNNING"
    assert cluster.user("srun -N2 true").rc == 0


@pytest.mark.slow
def test_keys_partitions_accounts_and_qos(cluster):
    variables = {
        "slurm_conf": {"maxarraysize": 4242, "PriorityWeightAge": None},
        "slurm_partitions": [{"name": "gpu"}, {"name": "debug", "options": {"MaxTime": "0:30:00"}}],
        "slurm_qos": [{"name": "small", "priority": 5, "max_gpus_per_job": 2, "max_time": "1-2"}],
        "slurm_accounts": [
            {"name": "vision", "parent": "science", "fairshare": 3, "qos": ["small"], "users": ["researcher"]},
            {"name": "science", "max_gpus": 12},
        ],
    }
    cluster.site(**variables)
    assert cluster.site(**variables).changed_tasks == []
    shown = " ".join(cluster.root("login", "scontrol show config; scontrol show partition debug").split())
    assert all(part in shown for part in ("MaxArraySize = 4242", "PriorityWeightAge = 0", "MaxTime=00:30:00"))
    assert "vision|3" in cluster.root("login", "sshare -nP -o Account,RawShares").split()
    assert cluster.user("srun --gpus=2 printenv SLURM_JOB_ACCOUNT SLURM_JOB_QOS").stdout.split() == ["vision", "small"]
    assert "QOSMaxGRESPerJob" in cluster.user("sbatch -o /dev/null --gpus=3 --wrap true").stderr
    assert "Invalid account" in cluster.host("login", "deploy").run("srun --immediate=5 true").stderr

    variables["slurm_qos"] = [{"name": "small"}]
    variables["slurm_accounts"][0] |= {"parent": "root", "qos": ["normal"], "users": []}
    cluster.site("--tags", "slurm", **variables)
    assert cluster.user("srun --gpus=3 printenv SLURM_JOB_ACCOUNT").stdout.split() == ["users"]
    assert cluster.root("ctl", "sacctmgr -nP show qos small format=Priority,MaxWall,MaxTRESPerJob") == "0||"


@pytest.mark.slow
def test_users_have_the_same_ids_and_can_be_rekeyed_and_locked(cluster):
    (researcher,) = cluster.lab_inventory()["vars"]["users_list"]
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", cluster.scratch / "other"], check=True)
    other_key = (cluster.scratch / "other.pub").read_text()
    lab_key = researcher["ssh_keys"][0]

    def run(**newcomer):
        users = [{"name": "newcomer", **newcomer}, researcher]
        groups = [{"name": "team", "members": ["newcomer", "researcher"]}]
        cluster.site("--tags", "users", users_list=users, users_groups=groups, verify_job=False)

    run(ssh_keys=[lab_key + "\r\n"], admin=True)
    assert len({cluster.root(host, "id newcomer researcher") for host in HOSTS}) == 1
    assert cluster.host("gpu01", "newcomer").check_output("sudo id -u") == "0"
    cluster.host("login", "newcomer").check_output("echo results > ~/work")
    run(ssh_keys=[other_key])
    assert not cluster.can_log_in("login", "newcomer")
    cluster.root("login", f"echo '{lab_key}' >> ~newcomer/.ssh/authorized_keys")
    assert cluster.can_log_in("login", "newcomer")
    run(locked=True)
    assert not cluster.can_log_in("login", "newcomer")
    assert cluster.root("login", "cat ~newcomer/work") == "results"
    run()
    assert cluster.can_log_in("login", "newcomer")
    assert not cluster.can_log_in("gpu01", "newcomer")


@pytest.mark.slow
def test_the_operators_scripts(cluster):
    def script(name, line=""):
        return [{"name": "note.sh", "content": f"#!/bin/sh\necho {name} $SLURM_JOB_ID >> /var/tmp/{name}.log\n{line}"}]

    (cluster.scratch / "setup.sh").write_bytes(b"\xef\xbb\xbf#!/bin/sh\r\necho '{{ raw }}' >> /var/tmp/login.log\r\n")
    variables = {
        f"scripts_{kind}": script(kind) for kind in ("compute", "prolog", "controller_prolog", "controller_epilog")
    }
    variables["scripts_epilog"] = script("epilog", "false && squeue; true")
    variables["scripts_login"] = [{"name": "setup", "src": str(cluster.scratch / "setup.sh")}]
    assert "In scripts_epilog, note.sh calls squeue. That can deadlock" in cluster.site(**variables).summary
    assert cluster.site(**variables).changed_tasks == []
    assert cluster.root("login", "cat /var/tmp/*.log") == "{{ raw }}"
    assert cluster.root("gpu01", "cat /var/tmp/compute.log") == "compute"
    job = cluster.user("srun -w gpu01 printenv SLURM_JOB_ID").stdout.strip()
    for host, kind in (
        ("gpu01", "prolog"),
        ("gpu01", "epilog"),
        ("ctl", "controller_prolog"),
        ("ctl", "controller_epilog"),
    ):
        eventually(lambda host=host, kind=kind: f"{kind} {job}\n" in cluster.root(host, "cat /var/tmp/*.log") + "\n")
    cluster.site()
    assert cluster.root("gpu01", "find /etc/railyard/scripts -type f") == ""


@pytest.mark.slow
def test_a_test_job_that_fails_fails_the_run_until_it_passes(cluster):
    cluster.root("gpu02", 'printf \'#!/bin/sh\\n[ -n "$SLURM_JOB_ID" ] || exec /opt/smi "$@"\\n\' > /opt/broken')
    cluster.root("gpu02", "mv /usr/local/bin/nvidia-smi /opt/smi; install /opt/broken /usr/local/bin/nvidia-smi")
    try:
        cluster.root("gpu02", "rm /etc/security/limits.d/90-railyard.conf")
        assert "Test job: failed on gpu01, gpu02" in cluster.site(ok=False).summary
    finally:
        cluster.root("gpu02", "mv /opt/smi /usr/local/bin/nvidia-smi")
    unchanged = cluster.site()
    assert unchanged.changed_tasks == []
    assert "Test job: passed" in unchanged.summary
