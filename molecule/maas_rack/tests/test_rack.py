"""Both versions of MAAS bring in the same four lab hosts, so site.yml has to run only once."""

from contextlib import ExitStack

import pytest
from driving import inventory
from maas_lab import DESTROY, PROVISION, rack_of

ROLES = {"ctl": "Controller", "login": "Login", "gpu01": "GPU", "gpu02": "GPU"}
FAULTS = {"wrong_password": "ctl", "no_pxe": "login", "bad_disk": "gpu01", "broken": "gpu02"}
VERSIONS = ("3.4", "3.7")


@pytest.fixture(scope="module")
def racks(cluster):
    with ExitStack() as stack:
        yield {version: stack.enter_context(rack_of(cluster, version, ROLES, FAULTS)) for version in VERSIONS}


@pytest.mark.parametrize("version", VERSIONS)
def test_each_fault_is_named_and_the_same_command_brings_its_machine_in(cluster, racks, version):
    rack = racks[version]
    rack.provision_and_expect("wrong_password", "no_pxe", "bad_disk")
    rack.mark_broken()
    rack.provision_and_expect(*FAULTS)
    rack.mend_every_cause()
    assert "4 Deployed" in rack.play(PROVISION).summary
    learnt = {line.split()[0] for line in rack.known_hosts.read_text().splitlines()}
    assert learnt == {cluster.address(name) for name in ROLES}


def test_both_versions_give_the_same_inventory(racks):
    def listed(rack):
        groups, hosts = inventory(rack.inventory)
        kept = ("ansible_host", "railyard_gpu_model", "railyard_gpu_count", "railyard_placement")
        return groups, {name: [own[key] for key in kept] for name, own in hosts.items()}

    assert listed(racks["3.4"]) == listed(racks["3.7"])


def test_a_job_runs_on_the_mended_rack(cluster, racks):
    assert "Test job: passed on gpu01, gpu02 with 16 GPUs" in racks["3.7"].play("site.yml").summary
    assert cluster.user("srun --gpus=8 -w gpu02 hostname").stdout.strip() == "gpu02"
    assert "SwitchName=r1 " in cluster.root("ctl", "scontrol show topology")


def test_destroy_ends_when_the_machines_are_released(racks):
    racks["3.7"].play(DESTROY, destroy_confirm="rack")
    assert {machine["status_name"] for machine in racks["3.7"].maas.machines.values()} == {"Ready"}
