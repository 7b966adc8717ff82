"""What site.yml puts where for the repair service."""

import json

import pytest
import recorded_run
from builders import controller, gpu_nodes, host, memory, plan, settings

from plugins.module_utils.records import REPAIR_UNITS
from plugins.plugin_utils.values import check_host_values

IPMI = {"repair_bmc_type": "ipmi", "repair_bmc_address": "192.0.2.9", "repair_bmc_user": "operator"}
SECRET = "a'b\"c {{ 1 + 1 }}"


def plans(hosts, **variables):
    return {name: each["repair"] for name, each in plan(hosts, **variables)["host_plans"].items()}


def test_it_is_off_unless_it_is_turned_on():
    assert plans([controller(), *gpu_nodes(1)]) == {"ctl": None, "gpu01": None}


@pytest.mark.parametrize(
    ("groups", "variables", "steps"),
    [
        (["gpu_nodes"], IPMI, ["reset", "reboot", "power-cycle"]),
        (["gpu_nodes"], {}, ["reset", "reboot"]),
        (["gpu_nodes"], IPMI | {"reboot_allowed": False}, ["reset"]),
        (["gpu_nodes", "slurm_login"], IPMI, ["reset"]),
    ],
)
def test_a_node_gets_only_the_remedies_that_are_safe_for_it(groups, variables, steps):
    node = host("gpu01", 11, groups, **variables)
    assert plans([controller(), node], repair_enabled=True)["gpu01"]["target"]["steps"] == steps


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"repair_bmc_user": None}, "which needs repair_bmc_user"),
        ({"repair_bmc_address": "-o x"}, "no address for ipmi"),
        ({"repair_bmc_type": "redfish", "repair_bmc_address": "https://a:b@c"}, "no address for redfish"),
        ({"repair_bmc_certificate": "bmc.pem"}, "holds no certificate"),
    ],
)
def test_a_bmc_that_cannot_work_is_refused(changes, complaint):
    assert complaint in check_host_values(settings(**IPMI | changes))[0].cause


def test_the_agent_leaves_reboots_to_the_service_and_knows_slurms_gpu_numbers():
    node = host("gpu01", 11, health_max_reboots=2)
    for gpu in node.machine["gpus"]:
        gpu["minor"] = 7 - gpu["minor"]
    config = plan([controller(), node], repair_enabled=True)["host_plans"]["gpu01"]["health"]["config"]
    assert (config["max_reboots"], list(config["gpu_numbers"].values())) == (0, [7, 6, 5, 4, 3, 2, 1, 0])


def test_a_run_limited_to_one_node_gives_its_password_to_the_controller_alone(tmp_path):
    (tmp_path / "secret.yml").write_text(f"repair_bmc_password: !unsafe {json.dumps(SECRET)}\n")
    hosts, variables = [controller(), *gpu_nodes(2, **IPMI)], IPMI | {"repair_enabled": True}
    options = ("--limit", "gpu02", "-vvv", "-e", f"@{tmp_path}/secret.yml")
    run = recorded_run.run(tmp_path, "site.yml", hosts, *options, stored=memory(plan(hosts)), variables=variables)
    assert run.status == 0, run.text[-3000:]
    (call,) = [call for call in run.calls if "1 + 1" in json.dumps(call)]
    (entry,) = [entry for entry in call["arguments"]["files"] if "secret_content" in entry]
    assert (entry["path"], entry["mode"]) == ("/etc/railyard/repair-nodes/gpu02.json", "0600")
    assert (json.loads(entry["secret_content"])["password"], call["arguments"]["packages"]) == (SECRET, ["ipmitool"])
    assert "1 + 1" not in run.text


def test_turned_off_it_is_removed_where_it_was(tmp_path):
    hosts = [controller(stack={"hooks": [REPAIR_UNITS[0]]}), *gpu_nodes(1, stack={"hooks": [REPAIR_UNITS[1]]})]
    run = recorded_run.run(tmp_path, "site.yml", hosts, "--tags", "health", stored=memory(plan(hosts)))
    assert run.status == 0, run.text[-3000:]
    on_controller, on_node = (json.dumps(run.of(name)) for name in ("ctl", "gpu01"))
    assert '{"path": "/etc/railyard/repair-nodes", "state": "absent"}' in on_controller
    assert ("open-spares" in on_controller, "open-spares" in on_node) == (True, False)
    assert '{"name": "railyard-repair-node", "state": "stopped"}' in on_node
