from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from lab_cluster import eventually, lab
from loopback import serving
from maas_stand_in import Maas

from railyard.lab import hosts, system
from railyard.lab.layout import Layout

SHEET = """\ufeffHall 3\r
Name;BMC Address;MAC;Role;Rack\r
CTL;192.0.2.1;00-00-5E-00-53-01;Controller;r1\r
gpu01;192.0.2.2;0000.5e00.5302;GPU;r1\r
gpu02;192.0.2.3;00005E005303;GPU;r2\r
"""
PROVISION = "playbooks/provision.yml"


class LabMaas(Maas):
    def on_deployed(self, machine):
        """A second deployment gives a bare host with a new host key."""
        name, layout = machine["hostname"], Layout.from_environment()
        if self.history.count(("deploy", name)) > 1 and name == "gpu01":
            lab("stop", name)
            system.podman("rm", layout.container(name))
            hosts.host_key(layout, name).unlink()
            lab("up")


@pytest.fixture(scope="module")
def maas(cluster):
    with serving(LabMaas()) as service:
        service.addresses = {name: cluster.address(name) for name in ("ctl", "gpu01", "gpu02")}
        yield service


@pytest.fixture(scope="module")
def rack(cluster, maas):
    known_hosts, variables = cluster.scratch / "known_hosts", cluster.lab_inventory()["vars"]
    variables |= {
        "ansible_ssh_common_args": f"-F /dev/null -o UserKnownHostsFile={known_hosts} -o StrictHostKeyChecking=yes",
        "ansible_python_interpreter": None,
        "provision_maas": maas.options | {"rack_sheet": "rack.csv", "bmc_username": "admin", "bmc_password": "s3cr3t"},
        "provision_known_hosts": str(known_hosts),
        "slurm_config_overrides": False,
        **dict.fromkeys(("nccl_install", "enroot_enabled"), False),
    }
    (cluster.scratch / "group_vars").mkdir()
    (cluster.scratch / "group_vars/all.yml").write_text(
        yaml.safe_dump({k: v for k, v in variables.items() if v is not None})
    )
    (cluster.scratch / "rack.csv").write_text(SHEET)
    (cluster.scratch / "maas.yml").write_text(yaml.safe_dump({"plugin": "railyard.gpu.maas", **maas.options}))
    return {"inventory": cluster.scratch / "maas.yml"}


def test_from_a_rack_sheet_to_a_job_with_one_machine_failing(cluster, maas, rack):
    maas.failing = {"gpu02"}
    maas.misbehave()
    assert "gpu02: Failed deployment: curtin: no disk to install on" in cluster.play(PROVISION, ok=False, **rack).text
    maas.faults = None
    assert "Test job: passed on gpu01 with 8 GPUs" in cluster.site(**rack).summary
    assert cluster.host("ctl", "researcher").check_output("srun --gpus=8 hostname") == "gpu01"
    assert "SwitchName=r1 " in cluster.root("ctl", "scontrol show topology")


def test_a_repaired_node_is_drained_and_deployed_again_under_its_name(cluster, maas, rack):
    def keys():
        return set((cluster.scratch / "known_hosts").read_text().splitlines())

    maas.failing, before = set(), keys()
    with ThreadPoolExecutor() as pool, cluster.running_job("--gpus=1", on="ctl") as job:
        redeploy = pool.submit(cluster.play, PROVISION, provision_redeploy="gpu01", **rack)
        eventually(lambda: "deployed again" in cluster.node("gpu01"))
        assert (cluster.job_state(job), maas.named("gpu01")["status_name"]) == ("RUNNING", "Deployed")
        cluster.root("ctl", f"scancel {job}")
    redeploy.result()
    assert {line.split()[0] for line in before - keys()} == {cluster.address("gpu01")}
    assert not cluster.host("gpu01").exists("slurmd")
    assert cluster.play(PROVISION, **rack).changed_tasks == []
    assert "Test job: passed on gpu01, gpu02 with 16 GPUs" in cluster.site(**rack).summary
