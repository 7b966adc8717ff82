"""A rack sheet and a stand-in for MAAS, for the tests of provisioning."""

import os

import pytest
from driving import call
from loopback import serving
from maas_stand_in import Maas
from maas_states import BMC_PASSWORD

from plugins.module_utils.providers.maas import inventory

MACS = {name: f"00:00:5e:00:53:0{n}" for n, name in enumerate(("ctl", "gpu01", "gpu02"), 1)}
SHEET = "name,bmc,mac,role,rack,IP\n" + "".join(
    f"{name},192.0.2.{n},{mac},{'controller' if name == 'ctl' else 'gpu'},r1,198.51.100.1{n}\n"
    for n, (name, mac) in enumerate(MACS.items(), 1)
)


class Rack:
    def __init__(self, maas, folder):
        self.maas, self.sheet = maas, folder / "rack.csv"
        self.sheet.write_text(SHEET)
        self.options = maas.options | {"rack_sheet": str(self.sheet), "bmc_username": "admin"}
        self.options["bmc_password"] = BMC_PASSWORD

    def provision(self, **options):
        return call("maas_machines", **{"cluster": "a"} | self.options | options)

    def deploy(self, **options):
        result = self.provision(**options)
        assert (result["failures"], result["needs_redeploy"], len(result["deployed"])) == ({}, {}, 3)
        return result

    def destroy(self, **options):
        return call("maas_machines", **{"cluster": "a", "state": "released"} | self.maas.options | options)

    def listing(self, **options):
        defaults = {"cluster": "a", "owners": [], "filters": {}, "subnet": None, "concurrency": 4, "ca_path": None}
        return inventory.fetch(self.maas.options | defaults | options)

    def hosts(self, **options):
        return {host["name"]: host for host in self.listing(**options).hosts}

    def states(self):
        return {machine["hostname"]: machine["status_name"] for machine in self.maas.machines.values()}

    def sends_nothing(self, run):
        self.maas.requests.clear()
        try:
            return run()
        finally:
            assert not self.maas.writes()

    def break_and_fix(self, name):
        self.maas.mark_broken(self.maas.named(name))
        self.maas.tick()
        self.maas.mark_fixed(self.maas.named(name))


def serve(version, folder, monkeypatch):
    # Loading the system's certificates would take most of each call's time.
    monkeypatch.setenv("SSL_CERT_FILE", os.devnull)
    with serving(Maas(version)) as maas:
        yield Rack(maas, folder)


@pytest.fixture(name="rack")
def rack_on_the_newer_version(tmp_path, monkeypatch):
    yield from serve("3.7", tmp_path, monkeypatch)


@pytest.fixture(name="rack", params=["3.4", "3.7"])
def rack_on_both_versions(request, tmp_path, monkeypatch):
    yield from serve(request.param, tmp_path, monkeypatch)
