import os
from pathlib import Path

import pytest
from lab_cluster import lab

NODES = ("gpu01", "gpu02", "gpu03")


@pytest.fixture(scope="session")
def real_packages():
    """RAILYARD_CONTAINER_PACKAGES names a directory with Enroot's packages, and Pyxis's for Debian 13's Slurm."""
    directory = os.environ.get("RAILYARD_CONTAINER_PACKAGES")
    if not directory:
        return {}
    files = {
        f"{name}_package_files": sorted(map(str, Path(directory).glob(f"*{name}*.deb"))) for name in ("enroot", "pyxis")
    }
    assert all(files.values()), f"{directory} needs packages of both"
    return files


@pytest.fixture(scope="session")
def site(cluster, real_packages):
    lab("up", "--nodes", "3")
    # It only claims to be Ubuntu.
    cluster.root("gpu03", "rm /etc/os-release")
    cluster.write("gpu03", "/etc/os-release", 'ID=ubuntu\nVERSION_ID="24.04"\n')
    # So that Slurm gives a dead node up, and starts its job again, in seconds rather than minutes.
    quick = {"SlurmdTimeout": 15, "AuthInfo": "cred_expire=10", "SchedulerParameters": "sched_interval=2"}

    def run(*options, **variables):
        return cluster.site(*options, nccl_install=False, slurm_conf=quick, **(real_packages | variables))

    run.first = run()
    return run
