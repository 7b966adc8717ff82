"""Machines that fail, break or belong to others, on the behaviour of MAAS 3.4 and of 3.7."""

import pytest
from maas_rack import MACS, SHEET, rack_on_both_versions  # noqa: F401
from maas_stand_in import KEYS
from maas_states import BMC_PASSWORD, DEPLOYED, FAILED_COMMISSIONING, FAILED_TESTING, NEW, READY

TIMED_OUT = "Failed commissioning: Marking node failed - Node operation 'Commissioning' timed out after 30 minutes"
NO_INSTALL = (
    "Failed deployment: Marking node failed - Installation failed (refer to the installation log for more information)"
)
FIXED_ADDRESS = {"pxe": {"ports": {"boot": True}, "subnet": "pxe", "address": "none"}}
FIXED_ADDRESS["data"] = {"ports": {"name": "ens1f0"}, "subnet": "cluster", "address_column": "ip"}


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("no_pxe", TIMED_OUT),
        ("bad_disk", "Failed testing: smartctl-validate on nvme3n1 (Failed)"),
        ("bad_install", NO_INSTALL),
    ],
)
def test_a_failure_has_maass_reason_stops_no_other_and_is_tried_again(rack, fault, reason):
    rack.maas.faults_of = {"gpu01": fault}
    for _ in range(2):
        result = rack.provision()
        assert result["failures"] == {"gpu01": reason}
        assert [machine["name"] for machine in result["deployed"]] == ["ctl", "gpu02"]
    assert rack.sends_nothing(lambda: rack.provision(retry_failed=False))["failures"] == {"gpu01": reason}
    rack.maas.faults_of = {}
    rack.deploy()


def test_an_earlier_failures_description_is_not_given_for_a_later_one(rack):
    for fault in ("no_pxe", "bad_disk"):
        rack.maas.faults_of = {"gpu01": fault}
        failures = rack.provision()["failures"]
    assert "timed out" not in failures["gpu01"]


@pytest.mark.parametrize("comes_late", [False, True])
@pytest.mark.parametrize("wrong", [{"bmc_password": "s3cr3t-but-wrong"}, {"bmc_username": "root"}])
def test_a_wrong_bmc_login_is_tried_once_and_then_corrected(rack, comes_late, wrong):
    rack.maas.bmc_errors_come_late = comes_late
    result = rack.provision(by_machine={"gpu01": wrong})
    assert list(result["failures"]) == ["gpu01"]
    assert "Incorrect password" in result["failures"]["gpu01"]
    assert rack.maas.failed_logins == 1
    assert comes_late or "gpu01: commission" not in result["changes"]
    assert "gpu01: update its BMC's address and login" in rack.deploy()["changes"]


def test_a_bmc_that_is_mended_in_place_or_in_maas_keeps_its_login(rack):
    rack.maas.faults_of, rack.maas.bmc_passwords = {"gpu01": "dead_bmc"}, {"gpu02": "s3cr3t-2"}
    failures = rack.provision()["failures"]
    assert "Connection timed out while performing power action" in failures["gpu01"]
    rack.maas.faults_of = {}
    rack.maas.named("gpu02")["_power"]["power_pass"] = "s3cr3t-2"
    assert not [change for change in rack.deploy()["changes"] if "BMC" in change]


def test_a_login_that_may_read_the_power_but_not_change_it_is_replaced(rack, monkeypatch):
    assert len(rack.provision(bmc_username="viewer")["failures"]) == 3
    read = rack.maas.read

    def read_with_any_login(user, route, request):
        return {"state": "off"} if route[-1] == "query_power_state" else read(user, route, request)

    monkeypatch.setattr(rack.maas, "read", read_with_any_login)
    rack.deploy()


def test_maass_own_login_is_replaced_when_it_is_refused_and_not_when_the_bmc_is_silent(rack):
    rack.deploy()
    machine, rack.maas.faults_of = rack.maas.named("gpu01"), {"gpu01": "dead_bmc"}
    rack.provision(redeploy=["gpu01"])
    assert machine["_power"]["power_user"] == "maas"
    rack.maas.faults_of = {}
    # A new board has a new BMC.
    del machine["_own_password"]
    rack.deploy(redeploy=["gpu01"])


def test_a_corrected_bmc_address_and_architecture_reach_maas(rack):
    rack.maas.images.append(("ubuntu/noble", "arm64/ga-24.04"))
    rack.provision(state="enlisted")
    rack.maas.named("gpu01")["_cpu"] = "arm64"
    assert rack.provision()["failures"] == {"gpu01": TIMED_OUT}
    rack.sheet.write_text(SHEET.replace("192.0.2.2,", "192.0.2.22,"))
    rack.deploy(by_machine={"gpu01": {"architecture": "arm64"}})
    machine = rack.maas.named("gpu01")
    assert (machine["architecture"], machine["_power"]["power_address"]) == ("arm64/generic", "192.0.2.22")


def test_a_machine_that_maas_puts_back_is_not_tried_without_end(rack, monkeypatch):
    monkeypatch.setattr(rack.maas, "finish_commissioning", lambda machine: rack.maas.enter(machine, NEW))
    assert "The commission step did not last" in rack.provision()["failures"]["gpu01"]
    assert rack.maas.history.count(("commission", "gpu01")) == 1


def test_with_no_hardware_tests_a_failed_one_is_overridden(rack):
    rack.maas.faults_of = {"gpu01": "bad_disk"}
    rack.provision()
    assert "gpu01: override failed testing" in rack.deploy(hardware_tests=[])["changes"]


@pytest.mark.parametrize(
    ("status", "fields", "cause"),
    [
        (DEPLOYED, {"owner": "colleague"}, "it is Deployed, and colleague has it for something else"),
        (DEPLOYED, {"_agent": "terraform"}, "it is Deployed, and admin has it for something else"),
        (DEPLOYED, {"owner": None, "distro_series": ""}, "it is Deployed, but not for this cluster"),
        # The annotation is left from an allocation that ended without a release.
        (DEPLOYED, {"workload_annotations": {"railyard_cluster": "a"}}, "admin has it for something else"),
        (FAILED_COMMISSIONING, {"owner": "colleague"}, "colleague was working on it"),
        (FAILED_TESTING, {"owner": "admin", "distro_series": "noble"}, "It is deployed for something else"),
        (READY, {"locked": True}, "it is locked"),
    ],
)
def test_what_is_not_the_clusters_is_left_alone(rack, status, fields, cause):
    rack.maas.add("gpu02", status, MACS["gpu02"], **fields)
    result = rack.provision(redeploy=["gpu02"])
    assert cause in result["failures"]["gpu02"]
    assert "gpu02" not in [machine["name"] for machine in result["deployed"]]
    assert "gpu02" not in rack.hosts()
    assert rack.destroy()["failures"] == {}
    assert "gpu02" not in [name for _, name in rack.maas.history]


def test_a_deployed_node_that_fails_a_test_keeps_its_system(rack):
    rack.deploy()
    rack.maas.faults_of = {"gpu01": "bad_disk"}
    rack.maas.test(rack.maas.named("gpu01"), "admin", {})
    assert "smartctl-validate" in rack.provision()["failures"]["gpu01"]
    rack.maas.faults_of = {}
    assert "To keep its system" in rack.sends_nothing(rack.provision)["failures"]["gpu01"]
    assert "gpu01: deploy" in rack.deploy(redeploy=["gpu01"])["changes"]


def test_a_broken_node_stays_in_the_cluster_and_comes_back_when_it_is_fixed(rack):
    before = rack.deploy()["deployed"]
    rack.maas.mark_broken(rack.maas.named("gpu02"), form={"comment": "GPU 3 fell off the bus"})
    reason = rack.sends_nothing(rack.provision)["failures"]["gpu02"]
    assert reason.startswith("Broken: ")
    assert "GPU 3 fell off the bus. When it is repaired, mark it fixed" in reason
    assert {"gpu_nodes", "maas_out_of_service"} <= set(rack.hosts(subnet="pxe")["gpu02"]["groups"])
    rack.maas.mark_fixed(rack.maas.named("gpu02"))
    assert rack.hosts(subnet="pxe")["gpu02"]["variables"]["maas_condition"].startswith("marked fixed")
    after = rack.deploy()["deployed"]
    assert [old == new for old, new in zip(before, after, strict=True)] == [True, True, False]
    assert "maas_out_of_service" not in rack.hosts()["gpu02"]["groups"]


@pytest.mark.parametrize("fault", ["no_pxe", "bad_disk", "dead_bmc", None])
def test_a_machine_that_is_marked_broken_before_its_first_deployment_comes_in(rack, fault):
    rack.maas.faults_of, disks = {"ctl": fault}, {"system": {"name": "nvme1n1"}}
    rack.provision(state="ready")
    rack.maas.mark_broken(rack.maas.named("ctl"), form={"comment": "No link"})
    assert "No link" in rack.provision(disks=disks)["failures"]["ctl"]
    rack.maas.faults_of = {}
    rack.maas.mark_fixed(rack.maas.named("ctl"))
    rack.deploy(disks=disks)


def test_a_fixed_login_node_keeps_its_users_files(rack):
    rack.sheet.write_text(rack.sheet.read_text().replace("controller", "login"))
    rack.deploy()
    rack.break_and_fix("ctl")
    assert "MAAS has taken its address back" in rack.sends_nothing(rack.provision)["failures"]["ctl"]


def test_a_fixed_machine_that_holds_data_is_never_deployed_again_unasked(rack):
    rack.deploy()
    rack.maas.mark_broken(rack.maas.named("ctl"))
    assert "give it its address as a static one" in rack.provision()["failures"]["ctl"]
    rack.maas.mark_fixed(rack.maas.named("ctl"))
    result = rack.sends_nothing(rack.provision)
    assert "MAAS has taken its address back" in result["failures"]["ctl"]
    assert "slurm_controller" in rack.hosts()["ctl"]["groups"]
    # The manual's route ends with a static address, and the machine on.
    machine = rack.maas.named("ctl")
    machine["boot_interface"]["links"][0] |= {"mode": "static", "ip_address": "192.0.2.77"}
    machine["power_state"] = "on"
    assert rack.sends_nothing(rack.deploy)["deployed"][0]["address"] == "192.0.2.77"


def test_a_fixed_node_that_somebody_switched_on_is_not_released_under_its_jobs(rack):
    rack.deploy()
    rack.break_and_fix("gpu01")
    rack.maas.named("gpu01")["power_state"] = "on"
    assert list(rack.sends_nothing(rack.provision)["failures"]) == ["gpu01"]


def test_a_fixed_machine_with_a_fixed_address_keeps_its_system(rack):
    before = rack.deploy(network=FIXED_ADDRESS)["deployed"]
    rack.break_and_fix("ctl")
    if rack.maas.version == "3.4":
        assert "Switch it on at its BMC" in rack.provision(network=FIXED_ADDRESS)["failures"]["ctl"]
        rack.maas.named("ctl")["power_state"] = "on"
    assert rack.deploy(network=FIXED_ADDRESS)["deployed"] == before
    assert rack.maas.named("ctl")["power_state"] == "on"


def test_a_machine_that_breaks_on_the_way_gets_a_new_deployment_id(rack):
    rack.maas.faults_of = {"gpu01": "bad_install"}
    rack.provision()
    machine, rack.maas.faults_of = rack.maas.named("gpu01"), {}
    machine["power_state"] = "on"
    rack.break_and_fix("gpu01")
    stale = machine["workload_annotations"]["railyard_deployment"]
    assert rack.deploy()["deployed"][1]["deployment"] != stale


@pytest.mark.parametrize("comes_late", [False, True])
def test_a_node_with_a_dead_bmc_stays_the_clusters_through_a_failed_redeploy(rack, comes_late):
    rack.deploy()
    rack.maas.faults_of, rack.maas.bmc_errors_come_late = {"gpu01": "dead_bmc"}, comes_late
    assert "Connection timed out" in rack.provision(redeploy=["gpu01"])["failures"]["gpu01"]
    assert "gpu01" in rack.hosts()
    assert "gpu01: release" in rack.destroy(check=True)["changes"]
    rack.maas.faults_of = {}
    assert "gpu01: deploy" in rack.deploy(redeploy=["gpu01"])["changes"]


def test_rescue_mode_keeps_a_node_in_the_inventory_and_is_named(rack):
    rack.deploy()
    rack.maas.rescue_mode(rack.maas.named("ctl"))
    assert "slurm_controller" in rack.hosts()["ctl"]["groups"]
    assert rack.hosts()["ctl"]["variables"]["maas_condition"] == "Rescue mode"
    assert "Take it out of rescue mode" in rack.provision()["failures"]["ctl"]


def test_a_cluster_of_the_first_release_is_still_the_clusters(rack):
    for name, mac in MACS.items():
        role = "slurm_controller" if name == "ctl" else "gpu_nodes"
        notes = {"railyard_cluster": "a", "railyard_role": role, "railyard_rack": "r1", "railyard_deployment": name}
        rack.maas.add(name, DEPLOYED, mac, _agent="railyard-a", workload_annotations=notes)
    rack.maas.ssh_keys["admin"] = []
    assert [each["deployment"] for each in rack.sends_nothing(rack.deploy)["deployed"]] == list(MACS)
    rack.break_and_fix("gpu02")
    assert sorted(rack.hosts()) == list(MACS)
    assert rack.destroy()["failures"] == {}
    assert set(rack.states().values()) == {"Ready"}


@pytest.mark.parametrize("erase", [{}, {"erase": True}])
def test_destroy_ends_when_the_machines_are_released(rack, erase):
    rack.deploy(kernel_arguments="iommu=pt")
    rack.maas.mark_broken(rack.maas.named("gpu02"), form={"comment": "GPU 3"})
    result = rack.destroy(**erase)
    assert (result["failures"], result["progress"]) == ({}, "3 Ready")
    assert "GPU 3. Releasing clears that mark" in result["notices"][0]
    for machine in rack.maas.machines.values():
        assert (machine["status"], machine["power_state"], machine["tag_names"]) == (READY, "off", [])


@pytest.mark.parametrize(
    ("fault", "options", "reason"),
    [
        (
            "stays_on",
            {},
            "Releasing failed: Marking node failed - Node operation 'Releasing' timed out after 5 minutes",
        ),
        ("dead_bmc", {}, "Connection timed out while performing power action"),
        ("dead_bmc", {"erase": True}, "Connection timed out while performing power action"),
        ("bad_erase", {"erase": True}, "Failed disk erasing"),
    ],
)
def test_destroy_names_what_is_not_released_on_every_run(rack, fault, options, reason):
    rack.deploy()
    rack.maas.faults_of = {"gpu01": fault}
    for _ in range(2):
        failures = rack.destroy(**options)["failures"]
        assert list(failures) == ["gpu01"]
        assert reason in failures["gpu01"]
    rack.maas.faults_of = {}
    assert rack.destroy(**options)["failures"] == {}
    assert set(rack.states().values()) == {"Ready"}


def test_provision_takes_up_a_release_that_failed(rack):
    rack.deploy()
    rack.maas.faults_of = {"gpu01": "stays_on"}
    rack.destroy()
    rack.maas.faults_of = {}
    rack.deploy()


def test_destroy_waits_for_an_earlier_release_and_names_locked_and_rescued_machines(rack):
    rack.deploy()
    rack.maas.is_paused = True
    rack.maas.release(rack.maas.named("ctl"), "admin", {})
    rack.maas.named("gpu01")["locked"] = True
    rack.maas.rescue_mode(rack.maas.named("gpu02"))
    assert rack.destroy(check=True)["changes"] == ["ctl: wait, as it is Releasing"]
    assert rack.destroy(timeout=0)["waiting"] == ["ctl"]
    rack.maas.is_paused = False
    failures = rack.destroy()["failures"]
    assert ("locked" in failures["gpu01"], "rescue mode" in failures["gpu02"], len(failures)) == (True, True, 2)


def add_namesake(rack, name, role="gpu_nodes", **more):
    notes = {"railyard_cluster": "a", "railyard_role": role, **more}
    return rack.maas.add(name, DEPLOYED, owner="user", _agent="railyard-a", workload_annotations=notes)


@pytest.mark.parametrize("more", [{}, {"railyard_owner": "user"}])
def test_destroy_never_releases_another_users_cluster_of_the_same_name(rack, more):
    rack.deploy()
    add_namesake(rack, "theirs")
    add_namesake(rack, "their-fixed", **more)
    rack.break_and_fix("their-fixed")
    failures = rack.destroy()["failures"]
    assert sorted(failures) == ["their-fixed", "theirs"]
    assert "user has it, for a cluster of the same name" in failures["theirs"]
    assert "theirs" not in rack.destroy(owners=["admin"])["failures"]
    assert rack.states() == dict.fromkeys(MACS, "Ready") | {"theirs": "Deployed", "their-fixed": "Deployed"}
    assert rack.destroy(owners=["user"])["failures"] == {}
    assert set(rack.states().values()) == {"Ready"}


def test_the_inventory_does_not_mix_two_users_clusters_of_one_name(rack):
    rack.deploy()
    add_namesake(rack, "theirs")
    assert "all are listed" in rack.listing().warnings[0]
    add_namesake(rack, "their-ctl", "slurm_controller")
    assert sorted(rack.hosts()) == list(MACS)
    assert list(rack.hosts(owners=["user"])) == ["theirs", "their-ctl"]


def test_a_second_administrator_is_told_whose_key_is_needed(rack):
    rack.deploy()
    as_colleague = {"api_key": KEYS["colleague"]}
    assert "by the MAAS user admin" in rack.sends_nothing(lambda: rack.deploy(**as_colleague))["notices"][0]
    rack.sheet.write_text(SHEET.replace("gpu,r1", "gpu,r2", 1))
    failures = rack.sends_nothing(lambda: rack.provision(redeploy=["gpu02"], **as_colleague))["failures"]
    assert failures["gpu01"] == "MAAS lets only its owner note the role gpu_nodes and the rack r2. Use the key of admin"
    assert "admin has it, for a cluster of the same name" in failures["gpu02"]


@pytest.mark.parametrize("mac", ["", MACS["gpu01"]])
def test_a_bmc_that_maas_knows_gets_no_second_record(rack, mac):
    power = {"power_address": "192.0.2.2", "power_user": "admin", "power_pass": BMC_PASSWORD}
    booted = rack.maas.add("happy-otter", NEW, _power=power, _mac=MACS["gpu01"])
    rack.maas.add("in-use", DEPLOYED, _power=power | {"power_address": "https://192.0.2.3/"})
    rack.sheet.write_text(SHEET.replace(MACS["gpu01"], mac).replace(MACS["gpu02"], ""))
    assert "MAAS knows its BMC as in-use" in rack.provision()["failures"]["gpu02"]
    assert (booted["hostname"], booted["status"], len(rack.maas.machines)) == ("gpu01", DEPLOYED, 3)
