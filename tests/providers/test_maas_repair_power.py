"""The repair service's power steps, through the stand-in for MAAS."""

import pytest
from maas_rack import rack_on_the_newer_version  # noqa: F401
from maas_stand_in import KEY
from maas_states import ALLOCATED, DEPLOYED

from plugins.module_utils.repair import power


@pytest.fixture
def switch(rack, monkeypatch):
    for pause in ("REST_SECONDS", "RETRY_SECONDS"):
        monkeypatch.setattr(power, pause, 0)

    def run(machine, action, key=KEY):
        bmc = {"type": "maas", "address": f"{rack.maas.url}/MAAS/", "system": machine["system_id"], "certificate": ""}
        return power.carry_out("gpu01", {"bmc": bmc, "password": key}, action)

    return run


def test_a_deployed_machine_is_cut_off_and_switched_on(rack, switch):
    machine = rack.maas.add("gpu01", DEPLOYED)
    assert [switch(machine, action).is_on for action in ("off", "look", "on", "look")] == [False, False, True, True]
    assert (machine["_was_cut_off"], machine["status"]) == (True, DEPLOYED)


def test_a_machine_that_maas_would_install_is_not_switched_on(rack, switch):
    machine = rack.maas.add("gpu01", ALLOCATED)
    assert switch(machine, "on") == (None, "MAAS has it as Allocated, not as Deployed.")
    assert machine["status"] == ALLOCATED


def test_a_wrong_key_is_a_failure_and_is_not_quoted(rack, switch):
    answer = switch(rack.maas.add("gpu01", DEPLOYED), "off", "one:two:three")
    assert (answer.is_on, "401" in answer.text, "three" in answer.text) == (None, True, False)
