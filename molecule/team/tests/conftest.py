import subprocess

import example_job
import ldap_server
import pytest
from lab_cluster import eventually

# Debian 13 has no Apptainer. This build for Debian unstable needs nothing that Debian 13 lacks.
APPTAINER_POOL = "http://deb.debian.org/debian/pool/main/a/apptainer/"
SID_INDEX = "http://deb.debian.org/debian/dists/sid/main/binary-amd64/Packages.xz"


def newest_apptainer(cluster):
    helper = "/usr/lib/apt/apt-helper"
    script = f"{helper} download-file {SID_INDEX} /root/sid.xz >&2; {helper} cat-file /root/sid.xz"
    entry = cluster.root("ctl", f"{{ {script}; }} | sed -n '/^Package: apptainer$/,/^$/p'")
    fields = dict(line.split(": ", 1) for line in entry.splitlines() if ": " in line)
    return {"url": APPTAINER_POOL + fields["Filename"].rpartition("/")[2], "sha256": fields["SHA256"]}


@pytest.fixture(scope="session")
def directory(cluster):
    key = subprocess.check_output(["ssh-keygen", "-yf", cluster.inventory.with_name("id_ed25519")], text=True)
    directory = ldap_server.Directory(cluster, key.strip())
    directory.add_group("people", 100000)
    for number, name in enumerate(("veteran", "newcomer", "outsider", "warden", "leaver", "unseen"), 100001):
        directory.add_user(name, number, 100000)
    directory.add_group("vision", 100100, "veteran", "leaver", "unseen")
    directory.add_group("cluster admins", 100101, "warden")
    return directory


@pytest.fixture(scope="session")
def variables(cluster, directory):
    return {
        "directory_enabled": True,
        "directory_uris": ["ldap://ctl"],
        "directory_search_base": ldap_server.BASE,
        "directory_ca": directory.authority(),
        "directory_bind_dn": ldap_server.ADMIN,
        "directory_bind_password": ldap_server.PASSWORD,
        "directory_id_range": [50000, 199999],
        "directory_admin_groups": ["cluster admins"],
        # SSSD would wait a minute before it tries a server again.
        "directory_options": {"offline_timeout": 5, "offline_timeout_max": 0, "offline_timeout_random_offset": 0},
        "extras_apptainer": [newest_apptainer(cluster)],
        "extras_perf": True,
        "slurm_partitions": [{"name": "gpu", "options": {"MaxTime": "1-00:00:00"}}],
        "slurm_qos": [
            {"name": "spot", "grace_seconds": 10, "usage_factor": 0.5, "options": {"MaxSubmitJobsPerUser": 3}},
            {"name": "urgent", "priority": 10, "preempts": ["spot"], "max_time": "1:00:00", "flags": ["NoDecay"]},
        ],
        "slurm_accounts": [
            {"name": "vision", "users": ["@vision"]},
            {"name": "users", "qos": ["normal", "spot", "urgent"]},
            {"name": "frugal", "users": ["veteran"], "max_gpu_hours": 1, "options": {"Description": "A budget"}},
        ],
    }


@pytest.fixture(scope="session")
def site(cluster, variables):
    def run(*options, **changes):
        return cluster.site(*options, **variables | changes)

    run()
    return run


@pytest.fixture
def idle(cluster, site):
    eventually(lambda: cluster.root("ctl", "sinfo -h -o %T") == "idle", 120)
    yield
    cluster.host("ctl").run("scancel --partition=gpu")


@pytest.fixture(scope="session")
def pytorch(cluster, site):
    example_job.install(cluster, ["gpu01", "gpu02"])
