"""A rack of lab hosts behind the stand-in for MAAS, with the faults of a first day."""

import ipaddress
from contextlib import contextmanager

import yaml
from lab_cluster import lab
from loopback import serving
from maas_stand_in import Maas
from maas_states import BMC_PASSWORD

from railyard.lab import hosts, system
from railyard.lab.layout import Layout

PROVISION, DESTROY = "playbooks/provision.yml", "playbooks/destroy.yml"
REASONS = {
    "wrong_password": "Incorrect password",
    "no_pxe": "Failed commissioning: Marking node failed - Node operation 'Commissioning' timed out after 30 minutes",
    "bad_disk": "Failed testing: smartctl-validate on nvme3n1 (Failed)",
    "broken": "GPU 3 fell off the bus",
}
SETTINGS = {
    "rack_sheet": "rack.csv",
    "bmc_username": "admin",
    "bmc_password": BMC_PASSWORD,
    "subnet": "cluster",
    "network": {
        "bond0": {"ports": {"speed_gbps": 100}, "bond_mode": "802.3ad", "subnet": "cluster", "address_column": "ip"}
    },
    "by_role": {"gpu": {"disks": {"system": {"smallest": True}, "layout": "raid1"}, "kernel_arguments": "iommu=pt"}},
}


class Rack:
    """`faults` gives a machine's name for each of the keys in REASONS."""

    def __init__(self, cluster, maas, roles, faults):
        self.cluster, self.maas, self.faults = cluster, maas, faults
        self.folder = cluster.scratch / f"maas-{maas.version}"
        self.inventory, self.known_hosts = self.folder / "maas.yml", self.folder / "known_hosts"
        (self.folder / "group_vars").mkdir(parents=True)
        lab_subnet = ipaddress.ip_network(f"{cluster.address('ctl')}/24", strict=False)
        maas.network.subnets[1] |= {"cidr": str(lab_subnet), "gateway_ip": None}
        maas.bmc_errors_come_late = maas.version == "3.4"
        maas.faults_of = {faults["no_pxe"]: "no_pxe", faults["bad_disk"]: "bad_disk"}
        rows = [
            f"{name.upper()};192.0.2.{n};00-00-5E-00-53-0{n};{role};r1;{cluster.address(name)}"
            for n, (name, role) in enumerate(roles.items(), 1)
        ]
        sheet = ["\ufeffHall 3", "Name;BMC Address;MAC;Role;Rack;IP", *rows, ""]
        (self.folder / "rack.csv").write_text("\r\n".join(sheet))
        source = {"plugin": "railyard.gpu.maas", "cluster": "rack", "subnet": "cluster", **maas.options}
        self.inventory.write_text(yaml.safe_dump(source))
        self.write_variables(by_machine={faults["wrong_password"]: {"bmc_password": "s3cr3t-but-wrong"}})

    def write_variables(self, **settings):
        checking = f"-o UserKnownHostsFile={self.known_hosts} -o StrictHostKeyChecking=yes"
        variables = self.cluster.lab_inventory()["vars"] | {
            "railyard_cluster_name": "rack",
            "ansible_ssh_common_args": f"-F /dev/null {checking}",
            "provision_maas": self.maas.options | SETTINGS | settings,
            "provision_known_hosts": str(self.known_hosts),
            "slurm_config_overrides": False,
            **dict.fromkeys(("nccl_install", "enroot_enabled"), False),
        }
        variables.pop("ansible_python_interpreter", None)
        (self.folder / "group_vars/all.yml").write_text(yaml.safe_dump(variables))

    def play(self, playbook, *options, **variables):
        return self.cluster.play(playbook, *options, inventory=self.inventory, **variables)

    def provision_and_expect(self, *faults):
        """The run must fail, and name exactly the machines with these faults, each with MAAS's reason."""
        named = self.play(PROVISION, ok=False).raw.rpartition("TASK [")[2]
        assert named.startswith("railyard.gpu.provision : Name the machines that failed"), named
        lines = " ".join(named.rpartition("fatal:")[2].split()).replace("''", "'")
        starts = sorted((lines.index(f"{name}: "), name) for name in self.names() if f"{name}: " in lines)
        assert {name for _, name in starts} == {self.faults[fault] for fault in faults}, lines
        ends = [*(start for start, _ in starts[1:]), len(lines)]
        reasons = {name: lines[start:end] for (start, name), end in zip(starts, ends, strict=True)}
        for fault in faults:
            assert REASONS[fault] in reasons[self.faults[fault]]

    def names(self):
        return [machine["hostname"] for machine in self.maas.machines.values()]

    def mark_broken(self):
        self.maas.mark_broken(self.maas.named(self.faults["broken"]), form={"comment": REASONS["broken"]})
        self.maas.tick()

    def mend_every_cause(self):
        self.maas.faults_of = {}
        self.maas.mark_fixed(self.maas.named(self.faults["broken"]))
        self.write_variables()

    def reinstall_on_deployment(self, name):
        """From now on, deploying this machine gives a bare lab host with a new host key."""

        def on_deployed(machine):
            if machine["hostname"] == name:
                layout = Layout.from_environment()
                # It is off already if it was marked broken.
                lab("stop", name, check=False)
                system.podman("rm", layout.container(name))
                hosts.host_key(layout, name).unlink()
                lab("up", "--nodes", str(sum(each.startswith("gpu") for each in self.names())))

        self.maas.on_deployed = on_deployed


@contextmanager
def rack_of(cluster, version, roles, faults):
    with serving(Maas(version)) as maas:
        yield Rack(cluster, maas, roles, faults)
