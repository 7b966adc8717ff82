"""Budgets, limits and further settings on real Slurm, the patch state, and turning it all off."""

import pytest
from explained_jobs import Jobs
from lab_cluster import eventually

pytestmark = pytest.mark.usefixtures("idle")


def shown(cluster, what, columns):
    return cluster.root("ctl", f"sacctmgr -nP show {what} format={columns}").splitlines()[0]


def test_slurm_enforces_a_budget(cluster):
    veteran, jobs = cluster.host("login", "veteran"), Jobs(cluster)
    assert "AssocGrpGRESMinutes" in veteran.run("sbatch -A frugal --gpus=8 --time=8 --wrap true").stderr
    # Exactly the budget, of which 15 seconds are used. The same job then no longer fits.
    whole = "-A frugal --gpus=6 --time=10"
    first = jobs.submit(whole, "sleep 15", "veteran")
    eventually(lambda: cluster.job_state(first) == "COMPLETED")
    second = jobs.submit(whole, "true", "veteran")
    eventually(lambda: cluster.root("ctl", f"squeue -h -j {second} -o %r") == "AssocGrpGRESMinutes")
    assert jobs.explain(second)["cause"] == "pending"
    assert veteran.run("srun -A frugal --gpus=1 --time=1 true").rc == 0
    assert cluster.job_state(second) == "PENDING"


def test_a_preempted_job_gets_its_grace_time(cluster):
    jobs = Jobs(cluster)
    note = 'trap "date +%s >grace" TERM; while :; do date +%s >>alive; sleep .5; done'
    jobs.start("--qos=spot -w gpu01 --gpus=8 -o /dev/null", f"srun sh -c '[ -e grace ] || {{ {note}; }}'")
    eventually(lambda: cluster.user("test -e alive").rc == 0)
    urgent = jobs.submit("--qos=urgent -w gpu01 --gpus=8 --time=5", "true")
    warned = int(eventually(lambda: cluster.user("cat grace").stdout))
    eventually(lambda: cluster.job_state(urgent) == "COMPLETED", 180)
    assert int(cluster.user("tail -n 1 alive").stdout) - warned >= 9


@pytest.mark.parametrize("options", ["--time=2-0", "--qos=urgent --time=2:00:00", "--gpus=17"])
def test_a_job_that_can_never_run_is_refused(cluster, options):
    assert "submission failed" in cluster.user(f"sbatch {options} --wrap true").stderr


def test_further_settings_are_set_mended_and_taken_back_and_other_peoples_stay(cluster, site, variables):
    columns = "GraceTime,UsageFactor,MaxSubmitJobsPerUser,Flags"
    assert shown(cluster, "qos spot", columns) == "00:00:10|0.500000|3|DenyOnLimit"
    assert shown(cluster, "qos urgent", "Preempt,Flags") == "spot|DenyOnLimit,NoDecay"
    misspelt = [{"name": "spot", "priority": 7, "options": {"Nonsense": 1}}, {"name": "urgent"}]
    assert "knows no setting nonsense" in site("--tags", "slurm", ok=False, slurm_qos=misspelt).text
    assert shown(cluster, "qos spot", "Priority") == "0"

    cluster.root("ctl", "sacctmgr -i modify qos spot set GraceTime=99 Flags+=NoReserve GrpJobs=5")
    qos = [{"name": "spot", "grace_seconds": 10}, {"name": "urgent"}]
    accounts = [
        {key: entry[key] for key in entry.keys() & {"name", "users", "qos"}} for entry in variables["slurm_accounts"]
    ]
    plainer = {"slurm_qos": qos, "slurm_accounts": accounts, "slurm_refuse_impossible_jobs": False}
    site("--tags", "slurm", **plainer)
    assert shown(cluster, "qos spot", f"{columns},GrpJobs") == "00:00:10|1.000000||NoReserve|5"
    assert shown(cluster, "qos urgent", "Preempt,Flags") == "|"
    assert shown(cluster, "associations account=frugal", "Account,GrpTRESMins") == "frugal|"
    assert shown(cluster, "accounts frugal", "Description") == "frugal"
    assert cluster.user("sbatch --time=2-0 --wrap true").rc == 0


def test_status_shows_a_held_security_update_and_a_kernel_that_waits(cluster):
    assert "Patches: no held package" in cluster.play("playbooks/status.yml").summary
    # A package without files stands for an old version of one that the real security archive has.
    lists = "/usr/lib/apt/apt-helper cat-file /var/lib/apt/lists/*-security_*Packages*"
    name = cluster.root("gpu02", f"{lists} | sed -n 's/^Package: \\(.*-doc\\)$/\\1/p' | sed -n 1p")
    control = f"Package: {name}\nVersion: 0~old\nArchitecture: all\nMaintainer: none\nDescription: none\n"
    cluster.write("gpu02", "/root/old/DEBIAN/control", control)
    cluster.root("gpu02", f"dpkg-deb -b /root/old; dpkg -i /root/old.deb; apt-mark hold {name}")
    cluster.write("gpu01", "/boot/vmlinuz-99.0.0-amd64", "")
    try:
        summary = cluster.play("playbooks/status.yml").summary
    finally:
        cluster.root("gpu02", f"dpkg --purge --force-hold {name}")
        cluster.root("gpu01", "rm /boot/vmlinuz-99.0.0-amd64")
    assert f"gpu02: a hold keeps back the security updates {name} " in summary
    assert "gpu01: the kernel 99.0.0-amd64 waits for a reboot" in summary


def test_it_can_all_be_turned_off(cluster, site):
    off = {"directory_enabled": False, "workspace_enabled": False, "extras_apptainer": [], "extras_perf": False}
    [researcher] = cluster.lab_variables()["users_list"]
    off |= {"slurm_accounts": [], "slurm_qos": [], "users_list": [researcher | {"offboarded": True}]}
    queued = Jobs(cluster).submit("--hold")
    with cluster.running_job("-w gpu01") as running:
        assert "cannot change while jobs run" in site("--tags", "slurm", ok=False, slurm_private_tmp=False).text
        assert cluster.job_state(running) == "RUNNING"
    site(**off, slurm_private_tmp=False)
    assert cluster.job_state(queued) == "CANCELLED"
    assert not cluster.can_log_in("login", "researcher")
    assert not cluster.can_log_in("ctl", "warden")
    assert cluster.host("ctl").run("systemctl is-active sssd railyard-members.timer").stdout.split() == ["inactive"] * 2
    left = "cat /etc/ssh/shosts.equiv; find /etc/ssh /etc/sssd /etc/sysctl.d -name '*railyard*'; command -v apptainer"
    assert cluster.host("gpu01").run(left).stdout == ""
    cluster.root("ctl", "srun -w gpu01 touch /tmp/shared")
    assert cluster.host("gpu01").file("/tmp/shared").exists
    assert site(**off, slurm_private_tmp=False).changed_tasks == []
