import shutil
from contextlib import ExitStack

import emulated_bmcs
import pytest
from lab_cluster import eventually, lab

from railyard.lab.layout import Layout

NODES = ("gpu01", "gpu02", "gpu03", "gpu04")
BMCS = {"gpu01": emulated_bmcs.redfish, "gpu02": emulated_bmcs.ipmi, "gpu04": emulated_bmcs.ipmi}


def switches(node):
    container, command = Layout.from_environment().container(node), f"{shutil.which('railyard')} lab"
    is_on = f"podman ps --quiet --filter name={container} | grep -q ."
    return {"is_on": is_on, "off": f"{command} stop {node}", "on": f"{command} start {node}"}


@pytest.fixture(scope="session")
def site(cluster):
    lab("up", "--nodes", "4")
    gateway = cluster.address("ctl").rpartition(".")[0] + ".1"
    with ExitStack() as stack:
        own = {node: {"preflight_sysfs": "/opt/railyard-lab/sys"} for node in NODES}
        for node, emulator in BMCS.items():
            own[node] |= stack.enter_context(emulator(cluster.scratch / node, gateway, **switches(node)))
        inventory = cluster.write_inventory(
            {
                "slurm_controller": {"ctl": "ctl"},
                "slurm_login": {"login": "login"},
                "gpu_nodes": {node: (node, own[node]) for node in NODES},
            },
            **cluster.lab_variables(),
            repair_enabled=True,
            repair_page_command=["sh", "-c", 'echo "$0" >> /var/tmp/pages'],
            nccl_install=False,
            enroot_enabled=False,
            accept_skip=["storage"],
            accept_report_dir=str(cluster.scratch / "reports"),
        )

        def run(*options, playbook="site.yml", **variables):
            return cluster.play(playbook, *options, inventory=inventory, **variables)

        run.first = run("-vvv", "--diff")
        yield run


@pytest.fixture
def sound(cluster, site):
    """Every node is idle, and has had no remedy so far."""
    eventually(lambda: cluster.root("ctl", "sinfo -h -o %T") == "idle", 180)
    for node in NODES:
        cluster.root(node, ": > /opt/railyard-lab/remedies.log")
    cluster.root("ctl", ": > /var/tmp/pages")
    yield
    print(cluster.host("ctl").run("railyard-repair history | tail -40; sinfo -R -o '%N: %E'").stdout)
    cluster.host("ctl").run("scancel -u researcher; scontrol delete ReservationName=railyard-maintenance")
