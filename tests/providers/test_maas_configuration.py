"""A rack's network, disks, kernel and BMC settings, and the checks that come before anything is sent."""

import copy
import re
from contextlib import suppress

import maas_hardware as hardware
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from maas_rack import MACS, SHEET, rack_on_the_newer_version  # noqa: F401
from maas_stand_in import KEYS
from maas_states import DEPLOYED, READY

from plugins.module_utils.errors import Refusal
from plugins.module_utils.providers import rack_sheet
from plugins.module_utils.providers.maas.settings import OPTIONS, Layers

BOND = {"ports": {"vendor": "mellanox", "speed_gbps": 100}, "bond_mode": "802.3ad", "bond_xmit_hash_policy": "layer3+4"}
BOND |= {"mtu": 9000, "subnet": "198.51.100.0/24", "address_column": "ip", "default_gateway": True}
STORAGE = {"parent": "bond0", "vlan": 20, "mtu": 9000, "subnet": "storage"}
MIRROR = {"system": {"smallest": True}, "layout": "raid1"}
GPU = {"network": {"bond0": BOND, "storage": STORAGE}, "disks": MIRROR, "kernel_arguments": "iommu=pt"}
RACK = {"by_role": {"gpu": GPU}}


def network_of(machine):
    return {
        each["name"]: (each["parents"], [link.get("ip_address", link["mode"]) for link in each["links"]])
        for each in machine["interface_set"]
        if each["type"] != "physical" or any(link["mode"] != "link_up" for link in each["links"])
    }


def disks_of(machine):
    def use(device):
        filesystem = device["filesystem"] or {}
        return filesystem.get("mount_point") or filesystem.get("fstype")

    disks = machine["physicalblockdevice_set"] + machine["virtualblockdevice_set"]
    used = {disk["name"]: use(disk) or list(map(use, disk["partitions"])) for disk in disks}
    return {name: uses for name, uses in used.items() if uses}


def hardware_requests(rack, name):
    """With names in place of MAAS's ids."""
    machine, network = rack.maas.named(name), rack.maas.network
    disks = machine["physicalblockdevice_set"] + machine["virtualblockdevice_set"]
    names = {each["id"]: each["name"] for each in [*machine["interface_set"], *disks, *network.subnets]}
    names |= {part["id"]: f"{disk['name']}p{n}" for disk in disks for n, part in enumerate(disk["partitions"], 1)}
    names |= {vlan["id"]: f"vid{vlan['vid']}" for vlan in network.vlans}
    names |= {link["id"]: "link" for link in hardware.links(machine)}

    def named(text):
        return names.get(int(text), text) if text.isdigit() else text

    lines = []
    for request in rack.maas.writes():
        if f"/nodes/{machine['system_id']}/" in request.path or request.one("op") == "set_storage_layout":
            path = "/".join(map(named, request.path.partition(f"{machine['system_id']}/")[2].split("/")))
            values = {key: own if key == "mtu" else map(named, own) for key, own in request.form.items()}
            form = [f"{key}={value}" for key, own in values.items() for value in own]
            lines.append(" ".join(filter(None, [request.method, path, request.one("op"), *form])))
    return lines


def test_the_requests_for_a_bond_a_vlan_and_a_mirror_and_none_on_a_second_run(rack):
    options = {"by_machine": {"gpu01": GPU}}
    rack.provision(state="ready", **options)
    assert hardware_requests(rack, "gpu01") == [
        "PUT interfaces/ens1f0/ vlan=vid0",
        "PUT interfaces/ens1f1/ vlan=vid0",
        "POST interfaces/ create_bond name=bond0 parents=ens1f0 parents=ens1f1 vlan=vid0 mac_address=02:01:5e:00:53:02"
        " mtu=9000 bond_mode=802.3ad bond_xmit_hash_policy=layer3+4",
        "POST interfaces/ create_vlan parent=bond0 vlan=vid20 mtu=9000",
        "POST interfaces/bond0/ link_subnet mode=STATIC subnet=cluster ip_address=198.51.100.12",
        "POST interfaces/bond0/ set_default_gateway link_id=link",
        "POST interfaces/bond0.20/ link_subnet mode=AUTO subnet=storage",
        "POST blockdevices/nvme1n1/ set_boot_disk",
        "POST set_storage_layout storage_layout=blank",
        "POST blockdevices/nvme1n1/partitions/ size=536870912 bootable=true",
        "POST blockdevices/nvme1n1/partition/nvme1n1p1 format fstype=fat32 label=efi",
        "POST blockdevices/nvme1n1/partition/nvme1n1p1 mount mount_point=/boot/efi",
        "POST blockdevices/nvme1n1/partitions/",
        "POST blockdevices/nvme2n1/partitions/ size=536870912 bootable=true",
        "POST blockdevices/nvme2n1/partition/nvme2n1p1 format fstype=fat32 label=efi",
        "POST blockdevices/nvme2n1/partitions/",
        "POST raids/ name=md0 level=raid-1 partitions=nvme1n1p2 partitions=nvme2n1p2",
        "POST blockdevices/md0/ format fstype=ext4 label=root",
        "POST blockdevices/md0/ mount mount_point=/",
    ]
    assert rack.sends_nothing(lambda: rack.provision(state="ready", **options))["changes"] == []
    rack.deploy(**options)
    assert rack.sends_nothing(lambda: rack.deploy(**options))["changes"] == []


def test_lost_replies_repeat_nothing_and_a_redeploy_keeps_it_all(rack):
    rack.maas.misbehave()
    rack.deploy(**RACK)
    machine, rack.maas.faults = rack.maas.named("gpu02"), None
    assert rack.maas.injected >= {409, 429, 500, 503, "lost", "failed"}
    assert disks_of(machine) == {"nvme1n1": ["/boot/efi", "raid"], "nvme2n1": ["fat32", "raid"], "md0": "/"}
    assert network_of(machine)["bond0"] == (["ens1f0", "ens1f1"], ["198.51.100.13"])
    assert [rack.maas.tags[tag] for tag in machine["tag_names"]] == ["iommu=pt"]
    assert disks_of(rack.maas.named("ctl")) == {"nvme0n1": ["/boot/efi", "/"]}
    before = copy.deepcopy((disks_of(machine), network_of(machine)))
    changes = rack.deploy(redeploy=["gpu02"], **RACK)["changes"]
    assert [change for change in changes if "note" not in change] == [
        "gpu02: release",
        "gpu02: allocate",
        "gpu02: deploy",
    ]
    assert (disks_of(machine), network_of(machine)) == before


def test_a_deployed_machine_is_not_changed_until_it_is_redeployed(rack):
    rack.deploy(**RACK)
    changed = {"network": {"bond0": {"mtu": 9100}, "storage": None}, "kernel_arguments": None, "kernel": "hwe-22.04"}
    changed |= {"disks": {"system": {"serial": "Snvme2*"}, "layout": "lvm"}, "distro_series": "22.04"}
    options = RACK | {"by_machine": {"gpu01": changed}}
    result = rack.sends_nothing(lambda: rack.provision(**options))
    assert (result["failures"], result["changes"]) == ({}, [])
    assert result["needs_redeploy"] == {
        "gpu01": [
            "remove the vlan bond0.20",
            "set the MTU of bond0 to 9100",
            "boot from nvme2n1",
            "put the lvm layout on nvme2n1, and leave the other disks blank",
            "remove its former kernel arguments",
            "install 22.04 in place of noble",
            "install the kernel hwe-22.04 in place of ga-24.04",
        ]
    }
    rack.deploy(redeploy=["gpu01"], **options)
    machine = rack.maas.named("gpu01")
    assert disks_of(machine) == {"nvme2n1": ["/boot/efi", "lvm-pv"], "vgroot-lvroot": "/"}
    assert (list(network_of(machine)), machine["tag_names"]) == (["eno1", "bond0"], [])


def test_an_allocated_machine_is_configured_by_way_of_ready(rack):
    rack.provision(state="allocated")
    assert "gpu01: release, configure, allocate, deploy" in rack.provision(check=True, **RACK)["changes"]
    rack.deploy(**RACK)


def test_ports_and_disks_are_found_under_other_names_and_without_uefi(rack):
    ports = [("em1", "Broadcom", 10), ("enp65s0f1np1", "Mellanox", 100), ("enp65s0f0np0", "Mellanox", 100)]
    disks = [("sda", "A", 480), ("nvme0n1", "Scratch", 3840), ("sdb", "B", 479)]
    machine = rack.maas.add("gpu01", READY, MACS["gpu01"], _ports=ports, _disks=disks, _firmware="pxe")
    rack.deploy(**RACK)
    assert network_of(machine)["bond0"][0] == ["enp65s0f0np0", "enp65s0f1np1"]
    assert disks_of(machine) == {"sda": ["raid"], "sdb": ["raid"], "md0": "/"}


NETWORKS = [
    {"bond0": BOND, "storage": STORAGE},
    {"bond0": BOND | {"bond_mode": "active-backup", "mtu": 1500}},
    {"bond0": {"ports": {"speed_gbps": 100}, "bond_mode": "802.3ad"}, "storage": STORAGE | {"mtu": 4000}},
    {"bond1": {"ports": {"name": "e*[0o]*"}, "bond_mode": "active-backup", "subnet": "pxe", "address": "dhcp"}},
    {"data": {"ports": {"name": "ens1f1"}, "subnet": "cluster", "address_column": "IP", "default_gateway": True}},
    {"rails": {"ports": {"vendor": "Mellanox", "count": 3}, "mtu": 4200, "subnet": "cluster"}},
    {"up": {"ports": {"connected": False}, "mtu": 9000}, "s": STORAGE | {"parent": "up", "mtu": 1500}},
]
DISKS = [MIRROR, {"system": {"model": "scratch"}, "layout": "raid1"}, {"system": {"name": "nvme2n1"}}]
DISKS += [{"system": {"name": "nvme1n1", "max_size_gb": 960}, "layout": "lvm"}]
CONFIGURATIONS = st.fixed_dictionaries({"network": st.sampled_from(NETWORKS), "disks": st.sampled_from(DISKS)})


@settings(max_examples=15, deadline=None, derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(CONFIGURATIONS, st.integers(1, 25), CONFIGURATIONS)
def test_any_configuration_is_reached_from_any_point_on_the_way_to_another(rack, first, requests, second):
    def configure(configuration):
        return rack.provision(state="ready", **configuration)

    def outcome(machine):
        return disks_of(machine), {name: own for name, own in network_of(machine).items() if name != "eno1"}

    def interrupt(request):
        return hardware.invalid("__all__", "interrupted") if len(rack.maas.writes()) > requests else None

    rack.sheet.write_text("name,role,ip\ngpu01,gpu,198.51.100.7\n")
    rack.maas.machines.clear()
    machine = rack.maas.add("gpu01")
    assert configure(second)["failures"] == {}
    wanted = outcome(machine)
    hardware.discover(machine, rack.maas.network)
    rack.maas.requests.clear()
    rack.maas.fault_for = interrupt
    configure(first)
    del rack.maas.fault_for
    assert configure(second)["failures"] == {}
    assert outcome(machine) == wanted
    rack.sends_nothing(lambda: configure(second))


def test_a_stripe_on_the_same_disks_does_not_pass_for_the_mirror(rack):
    rack.provision(state="ready", disks=MIRROR)
    rack.maas.named("ctl")["virtualblockdevice_set"][0]["size"] *= 2
    assert "ctl: create RAID 1 on nvme1n1 and nvme2n1" in rack.provision(state="ready", disks=MIRROR)["changes"]


def test_a_request_that_maas_ignores_is_not_sent_without_end(rack, monkeypatch):
    monkeypatch.setattr(hardware, "set_mtu", lambda *_: None)
    failures = rack.provision(network={"pxe": {"ports": {"boot": True}, "mtu": 9000}})["failures"]
    assert failures["ctl"].startswith("MAAS accepted the request to set the MTU of eno1 to 9000, but does not show it")


def test_a_machine_that_somebody_allocates_meanwhile_is_not_configured_further(rack, monkeypatch):
    def update_and_lose_it(machine, *_):
        rack.maas.allocate(machine, "colleague", {})
        return {}

    monkeypatch.setattr(hardware, "update_interface", update_and_lose_it)
    assert "it became Allocated" in rack.provision(**RACK)["failures"]["gpu01"]
    assert len(hardware_requests(rack, "gpu01")) == 1


MISFITS = [
    (
        {"network": {"bond0": {"ports": {"speed_gbps": 25}}}},
        "network.bond0.ports matches no port, but must match exactly 2",
    ),
    (
        {"network": {"bond0": {"ports": {"vendor": "Mellanox"}}}},
        "matches ens1f0, ens1f1, ens9, but must match exactly 2",
    ),
    ({"network": {"more": {"ports": {"name": "ens1f1"}}}}, "network.bond0 and network.more both match ens1f1"),
    ({"network": {"bond0": {"ports": {"name": "e*[0o]*"}}}}, "would move the boot port eno1"),
    ({"disks": {"system": {"min_size_gb": 9000}}}, "disks.system matches no disk, but must match exactly 2"),
    (
        {"disks": {"layout": "flat"}},
        "matches nvme1n1, nvme2n1, but must match exactly 1. The machine has nvme0n1 (Scratch, 7681 GB)",
    ),
]


@pytest.mark.parametrize(("own", "cause"), MISFITS)
def test_a_rule_that_does_not_fit_is_refused_by_name_before_the_machine_changes(rack, own, cause):
    misfit = RACK | {"by_machine": {"gpu01": own}}
    result = rack.provision(**misfit)
    assert (list(result["failures"]), len(result["deployed"])) == (["gpu01"], 2)
    assert cause in result["failures"]["gpu01"]
    assert not [change for change in result["changes"] if re.match("gpu01: (?!enlist|commission)", change)]
    rack.deploy(**RACK)
    assert cause in rack.sends_nothing(lambda: rack.provision(redeploy=["gpu01"], **misfit))["failures"]["gpu01"]


def test_image_kernel_tests_and_bmc_by_role_and_by_machine(rack):
    rack.maas.images.append(("gpu-image", "amd64/generic"))
    rack.maas.bmc_passwords = {"gpu02": "s3cr3t-2"}
    by_role = {
        "GPU": {"kernel": "hwe-24.04", "hardware_tests": ["memory", "smartctl-validate"], "skip_bmc_config": True}
    }
    by_machine = {
        "gpu*": {"kernel_arguments": ["a=1", "b"]},
        "gpu02": {"distro_series": "custom/gpu-image", "kernel": None},
    }
    by_machine["gpu02"] |= {"power_type": "redfish", "bmc_password": "s3cr3t-2", "power_parameters": {"node_id": 1}}
    parameters = {"cipher_suite_id": 17, "privilege_level": "ADMIN", "workaround_flags": ["opensesspriv", "authcap"]}
    rack.deploy(power_parameters=parameters, by_role=by_role, by_machine=by_machine)
    ctl, gpu01, gpu02 = map(rack.maas.named, MACS)
    assert [(each["distro_series"], each["hwe_kernel"]) for each in (ctl, gpu01, gpu02)] == [
        ("noble", "ga-24.04"),
        ("noble", "hwe-24.04"),
        ("gpu-image", None),
    ]
    assert (ctl["_tests"], gpu01["_tests"]) == (["smartctl-validate"], ["smartctl-validate", "memtester"])
    assert (ctl["_power"]["power_user"], gpu01["_power"]["power_user"]) == ("maas", "admin")
    assert (parameters | {"cipher_suite_id": "17"}).items() <= gpu01["_power"].items()
    assert (gpu02["power_type"], gpu02["_power"]["node_id"]) == ("redfish", "1")
    assert list(rack.maas.tags.values()) == ["a=1 b"]


def test_a_bmc_parameter_reaches_a_known_machine_and_leaves_maass_own_login(rack):
    rack.provision(state="ready")
    assert "ctl: update its BMC's cipher_suite_id" in rack.deploy(power_parameters={"cipher_suite_id": 17})["changes"]
    assert {"power_user": "maas", "cipher_suite_id": "17"}.items() <= rack.maas.named("ctl")["_power"].items()


def with_bond(**changes):
    return {"by_machine": {"gpu01": {"network": {"bond0": BOND | changes}}}}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"api_key": KEYS["user"]}, "ctl, gpu01, gpu02: only an administrator may enlist a machine"),
        ({"distro_series": "trixie"}, "MAAS has no image trixie for amd64; it has ubuntu/jammy, ubuntu/noble"),
        ({"by_role": {"gpu": {"kernel": "hwe-22.04"}}}, "gpu01, gpu02: MAAS has no kernel hwe-22.04 for noble"),
        (
            {"by_machine": {"ctl": {"architecture": "arm64"}}},
            "ctl: MAAS commissions with noble, and has no such image for arm64",
        ),
        ({"hardware_tests": ["memtest"]}, "MAAS has no hardware test memtest"),
        ({"subnet": "10.9.0.0/16"}, "MAAS has no subnet 10.9.0.0/16"),
        (with_bond(subnet="clutser"), "gpu01: MAAS has no subnet clutser"),
        (with_bond(subnet="storage"), "203.0.113.0/24 has none"),
        (with_bond(address="10.0.0.1"), "gpu01: 10.0.0.1 is no host's address in 198.51.100.0/24"),
        (with_bond(address="198.51.100.255"), "is no host's address"),
        (with_bond(address="198.51.100.1"), "MAAS has given 198.51.100.1 to the gateway"),
        (with_bond(subnet="pxe", address="192.0.2.2"), "MAAS has given 192.0.2.2 to theirs"),
        (with_bond(subnet="pxe", address="192.0.2.222"), "a range that MAAS keeps for DHCP"),
        (
            {"network": {"bond0": BOND, "storage": STORAGE | {"vlan": 21}}},
            "is VLAN 21, but MAAS has 203.0.113.0/24 on VLAN 20",
        ),
        (with_bond(mtuu=1), "gpu01: network.bond0 has no option mtuu. Did you mean mtu?"),
        (with_bond(mtu="9k"), "network.bond0.mtu must be a number"),
        (with_bond(bond_mode="lacp"), "bond_mode cannot be 'lacp'"),
        (with_bond(bond_mode=None), "network.bond0 has no bond_mode"),
        (with_bond(ports=["eth0", "eth1"]), "network.bond0.ports must be a mapping"),
        (with_bond(subnet=None), "has an address and no subnet"),
        (with_bond(address_column="storage ip"), "the rack sheet has 0 columns of that name"),
        ({"network": {"bond0": BOND | {"address": "198.51.100.9"}}}, "198.51.100.9 is given more than once"),
        ({"network": {"storage": STORAGE}}, "network.storage.parent is bond0"),
        ({"network": {"bond0": BOND | {"mtu": 1500}, "storage": STORAGE}}, "a larger MTU than its parent"),
        ({"disks": {"layout": "raid1"}}, "disks has no rule"),
        ({"power_parameters": {"cipher_suite": 17}}, "Did you mean cipher_suite_id?"),
        ({"by_role": {"gpus": {}}}, "In by_role, 'gpus' is no role"),
        ({"by_role": {"gpu": {"kernal": "a"}}}, "by_role.gpu has no option kernal"),
        ({"by_machine": {"gpu1": {}}}, "by_machine has gpu1, which the rack sheet lacks"),
        ({"by_machine": {"ctl": {"bmc_password": 123456}}}, "ctl: bmc_password must be text. Put it in quotes."),
        ({"by_machine": {"gpu*": {"kernel": "a"}, "*2": {"kernel": "b"}}}, "gpu02: two of its roles, or two patterns"),
    ],
)
def test_what_would_fail_later_is_refused_before_anything_is_sent(rack, options, cause):
    rack.maas.add("theirs", DEPLOYED)
    with pytest.raises(Refusal, match=re.escape(cause)):
        rack.sends_nothing(lambda: rack.provision(**options))


def paths_in(value, path=()):
    yield path
    for key, item in value.items() if isinstance(value, dict) else ():
        yield from paths_in(item, (*path, key))


SOUND = {"by_role": {"gpu": GPU | {"power_parameters": {"k_g": "a", "workaround_flags": "a"}, "hardware_tests": "a"}}}
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)
ANYTHING = SCALARS | st.lists(SCALARS, max_size=2) | st.dictionaries(SCALARS, SCALARS, max_size=2)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.sampled_from(list(paths_in(SOUND))[1:]), ANYTHING)
def test_any_value_anywhere_in_the_settings_is_read_or_refused(path, value):
    options = place = copy.deepcopy(SOUND) | dict.fromkeys([*OPTIONS, "by_machine"])
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = value
    with suppress(Refusal):
        layers = Layers(options)
        assert list(layers.for_each(rack_sheet.parse(SHEET.encode(), layers.address_columns()))) == list(MACS)


@pytest.mark.parametrize("is_commissioned", [False, True])
def test_ssh_keys_and_free_addresses_are_checked_for_the_machines_to_deploy(rack, is_commissioned):
    def refusal():
        with pytest.raises(Refusal) as error:
            rack.sends_nothing(rack.provision)
        return str(error.value)

    rack.maas.ssh_keys["admin"] = []
    rack.provision(state="ready" if is_commissioned else "enlisted")
    assert "the MAAS user admin has no SSH key" in refusal()
    rack.options["user_data"] = "#cloud-config\n"
    rack.maas.network.ranges[0]["start_ip"] = "192.0.2.4"
    assert "192.0.2.0/24 has 2 free addresses, and this run needs 3" in refusal()
    with pytest.raises(Refusal, match="has 2 free addresses, and this run needs 3"):
        rack.provision(**RACK)
    rack.maas.network.ranges[0]["start_ip"] = "192.0.2.5"
    rack.deploy()
    rack.deploy(redeploy=["gpu01"])


def test_fixed_addresses_that_maas_could_hand_out_are_pointed_out(rack):
    options = {"network": {"bond0": BOND}, "by_machine": {"ctl": {"network": {"bond0": {"address": "auto"}}}}}
    assert "Put the fixed addresses in a reserved range" in rack.provision(check=True, **options)["notices"][0]
    rack.maas.network.ranges.append({"type": "reserved", "start_ip": "198.51.100.10", "end_ip": "198.51.100.20"})
    assert rack.deploy(**options)["notices"] == []


def test_redfish_needs_the_mac_and_a_fixed_address_needs_its_cell(rack):
    rack.sheet.write_text(SHEET.replace(MACS["gpu01"], "").replace("198.51.100.13", ""))
    with pytest.raises(Refusal, match="gpu01: MAAS needs a MAC to enlist a machine with Redfish"):
        rack.sends_nothing(lambda: rack.provision(power_type="redfish"))
    with pytest.raises(Refusal, match="gpu02: the rack sheet has no address in the column ip"):
        rack.sends_nothing(lambda: rack.provision(**RACK))


def test_a_machine_settles_what_its_roles_disagree_on(rack):
    rack.sheet.write_text(SHEET.replace("controller", "controller+login"))
    by_role = {"controller": {"kernel": "ga-24.04"}, "login": {"kernel": "hwe-24.04"}}
    with pytest.raises(Refusal, match=r"ctl: two of its roles.* disagree on kernel"):
        rack.provision(by_role=by_role)
    rack.deploy(by_role=by_role, by_machine={"CTL": {"kernel": "hwe-24.04"}})


def test_an_ordinary_user_deploys_ready_machines(rack):
    for name, mac in MACS.items():
        rack.maas.add(name, READY, mac)
    rack.deploy(api_key=KEYS["user"])
    assert rack.destroy(api_key=KEYS["user"])["progress"] == "3 Ready"
