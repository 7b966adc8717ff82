import json

import pytest
from driving import PUBLIC_KEY, call, inventory, play, source, twice
from gcp_stand_in import Google, check
from loopback import serving

from plugins.module_utils.errors import Refusal
from plugins.module_utils.providers.gcp.inventory import placement

ZONE = "us-east4-b"
KEYS = [f"ubuntu:{PUBLIC_KEY}"]


@pytest.fixture
def gcloud(tmp_path, monkeypatch):
    """No gcloud is on PATH until a test gives this an OS Login profile to print."""

    def install(username="me_example_org", keys=(PUBLIC_KEY,)):
        profile = {"posixAccounts": [{"primary": True, "username": username}]}
        profile |= {"sshPublicKeys": {str(n): {"key": key} for n, key in enumerate(keys)}} if keys else {}
        check(profile, {"$ref": "LoginProfile"}, "oslogin.v1")
        (tmp_path / "gcloud").write_text(f"#!/bin/sh\necho '{json.dumps(profile)}'\n")
        (tmp_path / "gcloud").chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path))
    return install


@pytest.fixture
def google():
    with serving(Google()) as service:
        specific = {"count": "2", "instanceProperties": {"machineType": "a3-megagpu-8g"}}
        service.resources[f"zones/{ZONE}/reservations/theirs"] = {
            "name": "theirs",
            "specificReservation": specific,
            "deploymentType": "DENSE",
        }
        yield service


def cluster(google, *node_sets, **options):
    return google.options | {"cluster": "a", "zone": ZONE, "node_sets": list(node_sets), "ssh_keys": KEYS} | options


def test_the_lifecycle_through_every_kind_of_fault(google):
    google.misbehave()
    bought = {"name": "dense", "count": 2, "reservation": "theirs", "maintenance_interval": "PERIODIC"}
    own = {"count": 1, "reservation": "own", "create_reservation": True}
    options = cluster(google, bought, own, filestore_gb=1024)
    foreseen = " ".join(call("gcp_cluster", check=True, **options)["changes"])
    assert foreseen.count("(billed: one a3-megagpu-8g") == 3
    assert "until it is deleted" in foreseen
    assert not google.writes()
    assert twice("gcp_cluster", **options)["filestore"] == "192.0.2.2:/shared"
    assert google.names("instances") == ["a-ctl", "a-dense-001", "a-dense-002", "a-gpu-001", "railyard-a"]
    assert (
        sorted(google.resources[f"global/networks/{name}"]["mtu"] for name in google.names("networks"))
        == [8244] + [8896] * 8
    )
    scheduling = google.resources[f"zones/{ZONE}/instances/a-dense-001"]["scheduling"]
    assert (scheduling["maintenanceInterval"], scheduling["provisioningModel"]) == ("PERIODIC", "RESERVATION_BOUND")

    twice("gcp_cluster", **options | {"node_sets": [bought, own | {"count": 3}], "filestore_gb": 2048})
    with pytest.raises(Refusal, match="would delete a-gpu-002, a-gpu-003"):
        call("gcp_cluster", **options)
    twice("gcp_cluster", **options | {"allow_shrink": True, "filestore_gb": 2048})
    kept = twice("gcp_cluster", **options, state="absent")["kept"]
    assert kept == ["the reservation own (3 x a3-megagpu-8g)", "the Filestore railyard-a (2048 GiB)"]
    assert (google.names("instances"), google.names("networks")) == (["railyard-a"], ["railyard-a-system"])
    twice("gcp_cluster", **options, state="absent", delete_volumes=True, delete_reservations=True)
    assert list(google.resources) == [f"zones/{ZONE}/reservations/theirs"]
    assert google.injected >= {403, 409, 429, "lost", "failed"}


@pytest.mark.parametrize(
    ("node_set", "options", "cause"),
    [
        ({"count": 9}, {}, "is 64 GPUs, and this needs 72"),
        ({"count": 3, "reservation": "theirs"}, {}, "has 2 free"),
        ({"count": 1, "reservation": "none"}, {}, "no reservation none"),
        ({"count": 1}, {"zone": "us-west1-a"}, "has no a3-megagpu-8g"),
        ({"count": 1}, {"cluster": "a_b"}, "cannot be a name"),
        ({"count": 1}, {"image": "global/images/none"}, "no image global/images/none"),
        ({"count": 1}, {"ssh_keys": []}, "Nobody could log in"),
        ({"count": 1}, {"ssh_keys": [PUBLIC_KEY]}, "Entry 1 of ssh_keys"),
        ({"count": 1}, {"ssh_keys": [*KEYS, "ubuntu:"]}, "Entry 2 of ssh_keys"),
        ({"count": 1}, {"ssh_keys": [KEYS[0][:-8]]}, "Entry 1 of ssh_keys"),
        ({"count": 1}, {"ssh_keys": ["ubuntu:-----BEGIN OPENSSH PRIVATE KEY-----"]}, "Entry 1 of ssh_keys"),
        ({"count": 1}, {"login_user": "admin"}, "no SSH key for admin, only for ubuntu"),
        ({"count": 1}, {"check_iap": True}, "gcloud"),
        ({"count": 1}, {"os_login": True}, "gcloud"),
    ],
)
def test_refusals_come_before_any_write(google, gcloud, node_set, options, cause):
    with pytest.raises(Refusal, match=cause):
        call("gcp_cluster", **cluster(google, node_set, **options))
    assert not google.writes()


def instance(google, name):
    return google.resources[f"zones/{ZONE}/instances/{name}"]


def metadata(google, name):
    return {item["key"]: item["value"] for item in instance(google, name)["metadata"]["items"]}


def test_a_project_with_os_login_ignores_keys_so_the_profile_is_checked(google, gcloud):
    google.project_metadata["enable-oslogin"] = "True"
    options = cluster(google, {"count": 1}, login_user="ubuntu")
    gcloud(keys=())
    with pytest.raises(Refusal, match="os-login ssh-keys add"):
        call("gcp_cluster", **options)
    gcloud()
    with pytest.raises(Refusal, match="your name is me_example_org, not ubuntu"):
        call("gcp_cluster", **options)
    assert not google.writes()
    twice("gcp_cluster", **options | {"login_user": "me_example_org"})


@pytest.mark.parametrize(("os_login", "value"), [(True, "TRUE"), (False, "FALSE")])
def test_os_login_outranks_the_project(google, gcloud, os_login, value):
    gcloud()
    google.project_metadata["enable-oslogin"] = str(not os_login)
    call("gcp_cluster", **cluster(google, {"count": 1}, os_login=os_login))
    assert metadata(google, "a-ctl")["enable-oslogin"] == metadata(google, "a-gpu-001")["enable-oslogin"] == value


@pytest.mark.parametrize("permission", ["iap.tunnelInstances.accessViaIAP", "compute.instances.osAdminLogin"])
def test_a_missing_right_to_log_in_is_refused(google, gcloud, permission):
    gcloud()
    google.denied_permissions = {permission}
    with pytest.raises(Refusal, match=permission):
        call("gcp_cluster", **cluster(google, {"count": 1}, os_login=True, check_iap=True))
    assert not google.writes()


def test_an_expired_key_of_the_project_is_no_login(google):
    google.project_metadata["ssh-keys"] = KEYS[0] + ' google-ssh {"userName":"u","expireOn":"2020-01-01T00:00:00+0000"}'
    with pytest.raises(Refusal, match="Nobody could log in"):
        call("gcp_cluster", **cluster(google, {"count": 1}, ssh_keys=[]))


def test_keys_that_are_given_later_reach_existing_instances(google):
    call("gcp_cluster", **cluster(google, {"count": 1}, ssh_keys=[], check_login=False))
    instance(google, "a-ctl")["metadata"]["items"] = [
        {"key": "ssh-keys", "value": "other:key"},
        {"key": "own", "value": "kept"},
    ]
    google.misbehave()
    twice("gcp_cluster", **cluster(google, {"count": 1}))
    assert metadata(google, "a-gpu-001") == {"ssh-keys": KEYS[0]}
    assert metadata(google, "a-ctl") == {"ssh-keys": f"other:key\n{KEYS[0]}", "own": "kept"}


def test_nodes_reach_each_other_on_all_nine_networks_also_in_an_older_cluster(google):
    call("gcp_cluster", **cluster(google, {"count": 1}))
    assert all(google.admits(network, instance(google, "a-gpu-001")) for network in range(9))
    for network in range(1, 9):
        rule = google.resources[f"global/firewalls/railyard-a-inside{network}"]
        rule["sourceTags"] = rule["targetTags"]
        del rule["sourceRanges"]
    assert not google.admits(1, instance(google, "a-gpu-001"))
    twice("gcp_cluster", **cluster(google, {"count": 1}))
    assert all(google.admits(network, instance(google, "a-gpu-001")) for network in range(9))


@pytest.mark.parametrize(
    ("node_set", "reservation", "is_compact"),
    [
        ({}, {}, True),
        ({"spot": True}, {}, True),
        ({"compact_placement": False}, {}, False),
        ({"reservation": "own", "create_reservation": True}, {}, True),
        ({"reservation": "theirs"}, {"deploymentType": "DENSE"}, True),
        ({"reservation": "theirs"}, {}, False),
        ({"reservation": "theirs"}, {"reservationMode": "CALENDAR"}, False),
    ],
)
def test_compact_placement_and_the_kinds_of_reservation(google, node_set, reservation, is_compact):
    del google.resources[f"zones/{ZONE}/reservations/theirs"]["deploymentType"]
    google.resources[f"zones/{ZONE}/reservations/theirs"] |= reservation
    for count in (1, 2):
        call("gcp_cluster", **cluster(google, node_set | {"count": count}))
    policies = [
        f"projects/project/regions/us-east4/resourcePolicies/{name}" for name in google.names("resourcePolicies")
    ]
    assert len(policies) == is_compact
    assert [instance(google, f"a-gpu-00{n}").get("resourcePolicies", []) for n in (1, 2)] == [policies, policies]
    call("gcp_cluster", **cluster(google), state="absent", delete_reservations=True)
    assert list(google.resources) == [f"zones/{ZONE}/reservations/theirs"]


def test_a_node_set_that_began_without_a_policy_grows_without_one(google):
    call("gcp_cluster", **cluster(google, {"count": 1, "compact_placement": False}))
    assert call("gcp_cluster", **cluster(google, {"count": 2}))["changes"][0].startswith("create zones/")
    assert not google.names("resourcePolicies")


def test_a_stock_out_names_the_nodes_and_a_second_run_adds_only_those(google):
    google.stock = 2
    with pytest.raises(Refusal, match=r"a-gpu-00\d: ZONE_RESOURCE_POOL_EXHAUSTED"):
        call("gcp_cluster", **cluster(google, {"count": 3}))
    google.stock = 1
    assert len(call("gcp_cluster", **cluster(google, {"count": 3}))["changes"]) == 1


def test_a_toolkit_file_with_a_network_that_exists_and_then_destroy(google):
    google.resources |= {
        "global/networks/own": {"name": "own"},
        "regions/us-east4/subnetworks/own-sub": {"name": "own-sub"},
    }
    google.project_metadata["ssh-keys"] = KEYS[0]
    before = dict(google.resources)
    deployment = {
        "project_id": "project",
        "region": "us-east4",
        "zone": ZONE,
        "network_name_system": "own",
        "subnetwork_name_system": "own-sub",
    }
    deployment |= {
        "a3mega_cluster_size": 2,
        "a3mega_reservation_name": "theirs",
        "a3mega_maintenance_interval": "",
        "enable_ops_agent": True,
    }
    options = google.options | {"project": None, "toolkit_vars": {"terraform_backend_defaults": {}, "vars": deployment}}
    variables = {"railyard_cluster_name": "a", "provision_gcp": options}
    assert "have no effect: enable_ops_agent" in play("provision", **variables)
    assert google.names("instances") == ["a-ctl", "a-gpu-001", "a-gpu-002"]
    play("destroy", destroy_confirm="a", destroy_reservations=True, **variables)
    assert google.resources.keys() == before.keys()


def test_the_inventory(google, tmp_path):
    call("gcp_cluster", **cluster(google, {"count": 1}, {"name": "cheap", "count": 1, "spot": True}))
    groups, hosts = inventory(source(tmp_path, "gcp", cluster="a", **google.options))
    assert [groups[name] for name in ("slurm_controller", "gpu_nodes", "spot_nodes")] == [
        ["a-ctl"],
        ["a-cheap-001", "a-gpu-001"],
        ["a-cheap-001"],
    ]
    node = hosts["a-gpu-001"]
    assert (node["railyard_gpu_model"], node["railyard_gpu_count"], node["railyard_placement"]) == (
        "h100",
        8,
        ["c-b-s", "c-b", "c"],
    )
    assert (
        "'ProxyCommand=gcloud compute start-iap-tunnel a-gpu-001 %p --listen-on-stdin"
        in node["ansible_ssh_common_args"]
    )
    assert "s3cr3t" not in repr(hosts)
    google.unreachable = ["zones/us-east4-c"]
    with pytest.raises(Refusal, match="instances may be missing"):
        call("gcp_cluster", **cluster(google, {"count": 1}))


@pytest.mark.parametrize("host", ["/b/s/h", "b/s/h"])
def test_the_older_form_of_a_place(host):
    assert placement({"resourceStatus": {"physicalHost": host}}) == ["b-s", "b"]
    assert placement({}) == []


def test_the_schema_check_can_fail():
    with pytest.raises(KeyError):
        check({"scheduling": {"maintenanceInterval": "PERIODIC"}}, {"$ref": "Instance"}, "compute.v1")
