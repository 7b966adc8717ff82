import re

from lab_cluster import eventually

from railyard.lab.stand_ins.apt import Package

UPGRADE = "playbooks/upgrade.yml"
HOSTS = ("ctl", "login", "gpu01", "gpu02")


def test_a_jump_from_22_05_is_refused(cluster):
    Package("slurmctld", "22.05.8-4").build(cluster.scratch / "old/slurmctld.deb")
    cluster.upload("ctl", cluster.scratch / "old", "/srv/old")
    cluster.root("ctl", "dpkg -i /srv/old/slurmctld.deb")
    run = cluster.play(UPGRADE, ok=False, upgrade_slurm="24.11")
    cluster.root("ctl", "dpkg -P slurmctld")
    assert "Slurm cannot go from 22.05 to 24.11 at once. Go to 23.11 first" in run.text
    assert run.changed_tasks == []


def test_pitfall_every_host_moves_after_a_backup_and_the_history_stays(cluster):
    cluster.site()
    done = cluster.user("srun --gpus=3 printenv SLURM_JOB_ID").stdout.strip()
    held = cluster.user("sbatch --parsable --hold -o /dev/null --wrap true").stdout.strip()
    assert "Name one that has it in slurm_repository" in cluster.play(UPGRADE, ok=False, upgrade_slurm="26.05").text

    archive = re.search(r"http://\S+", cluster.root("ctl", "grep -w trixie /etc/apt/sources.list"))[0]
    key = cluster.root("ctl", "cat /etc/apt/trusted.gpg.d/*automatic.asc")
    repository = {"url": archive, "suite": "unstable", "components": ["main"], "key": key}
    running = cluster.user(
        "sbatch --parsable --no-requeue -o /dev/null -w gpu01 --wrap 'until [ -e ~/go ]; do sleep 1; done'"
    ).stdout.strip()
    cluster.root(
        "ctl",
        "systemd-run sh -c 'until sinfo -n gpu01 -o %E | grep -q changed; do sleep 1; done; touch ~researcher/go'",
    )
    run = cluster.play(UPGRADE, upgrade_slurm="26.05", slurm_repository=repository)
    assert "Test job: passed on gpu01, gpu02" in run.summary
    assert {cluster.root(host, "srun -V").split()[1][:5] for host in HOSTS} == {"26.05"}
    assert cluster.root("ctl", "sinfo -h -o %v").startswith("26.05")
    assert '"slurm": "24.11' in cluster.root("ctl", "tar -xOf /var/backups/railyard/*.tar.gz manifest.json")
    assert "gres/gpu=3" in cluster.root("ctl", f"sacct -Xn -P -j {done} -o AllocTRES")
    cluster.root("ctl", f"scontrol release {held}")
    eventually(lambda: cluster.root("ctl", f"sacct -Xn -j {held},{running} -o State").split() == ["COMPLETED"] * 2)
    assert "--container-image" in cluster.user("srun --help").stdout
