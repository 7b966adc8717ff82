"""The stand-in is taken through what two real MAAS regions went through, and must give their replies.

The recordings are in ../shared. Each step names the recorded reply that it stands for, by its number in 3.4 and in 3.7.
"""

import json
import re
import time
from pathlib import Path

import pytest
from loopback import Request
from maas_stand_in import KEYS, Maas
from maas_states import ALLOCATED, BMC_PASSWORD, FAILED_TESTING, NEW

RECORDINGS = Path(__file__).resolve().parents[3] / "shared/api-specs/maas-replies"
FOLDERS = {"3.4": "3.4.10", "3.7": "3.7.3"}
# Names, ids and hardware were made up for the recordings, so of those only the shape is compared.
BEHAVIOUR = ("status", "status_name", "status_message", "error_description", "owner", "locked", "power_state")
BEHAVIOUR += ("power_type", "osystem", "distro_series", "hwe_kernel")
TWO_PORTS = [("eth0", "Intel", 1), ("eth1", "Intel", 1)]


def behaviour(record):
    if isinstance(record, list):
        return sorted(map(behaviour, record), key=repr)
    if "hostname" in record:
        bonds = [behaviour(interface) for interface in record["interface_set"] if interface["type"] == "bond"]
        facts = {"annotations": sorted(record["workload_annotations"]), "addresses": len(record["ip_addresses"])}
        return {key: record.get(key, "not returned") for key in BEHAVIOUR} | facts | {"bonds": bonds}
    if "parents" in record:
        links = [(link["mode"], "ip_address" in link, link.get("subnet", {}).get("cidr")) for link in record["links"]]
        return {key: record[key] for key in ("name", "type", "parents", "children", "params")} | {"links": links}
    if "events" in record:
        return [(event["type"], event["level"], event["description"]) for event in record["events"]]
    if "results" in record:
        return [(result["name"], result["suppressed"]) for result in record["results"]]
    kept = ("name", "architecture", "kernel_opts", "username", "is_superuser", "vendor_id", "product_id")
    return {key: record[key] for key in kept if key in record} or record


def assert_same_shape(ours, real, path="reply"):
    """Every key of the stand-in's is one of MAAS's, and holds the same kind of value."""
    # The recorded machine had no disks, so its disk test names none.
    if ours in (None, "", [], {}) or real in (None, "", []) or path.endswith("parameters.storage.value"):
        return
    assert type(ours) is type(real), path
    if isinstance(ours, dict):
        for key, value in ours.items():
            assert key in real, f"MAAS has no {path}.{key}"
            assert_same_shape(value, real[key], f"{path}.{key}")
    elif isinstance(ours, list):
        assert_same_shape(ours[0], real[0], path)


class Story:
    def __init__(self, version):
        self.maas, self.is_old, self.compared = Maas(version), version == "3.4", set()
        self.maas.is_paused, self.maas.ssh_keys["admin"] = True, []
        self.folder = RECORDINGS / FOLDERS[version]

    def send(self, method, target, form="", user="admin", age=0):
        path, _, query = target.partition("?")
        path = re.sub(r"\{(\w+)\}", lambda name: self.maas.named(name[1])["system_id"], path)
        consumer, token, secret = KEYS.get(user, "no:such:key").split(":")
        oauth = {"version": "1.0", "signature_method": "PLAINTEXT", "consumer_key": consumer, "token": token}
        oauth |= {"signature": f"&{secret}", "nonce": len(self.maas.requests), "timestamp": int(time.time()) - age}
        headers = {"Authorization": ", ".join(f'oauth_{key}="{value}"' for key, value in oauth.items())}
        headers |= {"Content-Type": "application/x-www-form-urlencoded", "User-Agent": "railyard"}
        values = {key: [value] for key, value in (pair.split("=") for pair in query.split("&") if pair)}
        answer = self.maas.respond(Request(method, f"/MAAS/api/2.0/{path}", values, headers, form.encode()))
        assert not self.maas.violations
        return answer

    def like(self, old, new, method, target, form="", **options):
        """Send a request, and compare the reply with the recording of this version, if it has one."""
        answer, number = self.send(method, target, form, **options), old if self.is_old else new
        if number is None:
            return
        (file,) = self.folder.glob(f"{number:02}-{method}-*")
        self.compared.add(file.name)
        assert answer.status == int(file.stem[-3:]), file.name
        if file.suffix == ".txt":
            ids_and_times = r"(?<=ID )\w+|\d{10}"
            assert re.sub(ids_and_times, "", answer.body) == re.sub(ids_and_times, "", file.read_text()), file.name
            return
        ours, real = json.loads(json.dumps(answer.body)), json.loads(file.read_text())
        if answer.status == 200:
            assert_same_shape(ours, real, file.name)
            ours, real = behaviour(ours), behaviour(real)
        assert ours == real, file.name

    def act(self, old, new, name, operation, form="", **options):
        self.like(old, new, "POST", f"machines/{{{name}}}/?op={operation}", form, **options)

    def look(self, old, new, name):
        self.like(old, new, "GET", f"machines/?hostname={name}")

    def members(self, old, new, cluster, more=""):
        self.like(old, new, "GET", f"machines/?agent_name=railyard-{cluster}{more}")

    def settle(self):
        for _ in range(3):
            self.maas.tick()

    def enlist(self, old, new, name, more="", power_type="ipmi"):
        power = f"power_parameters_power_address={name}&power_parameters_power_user=bmcadmin"
        form = f"hostname={name}&power_type={power_type}&{power}&power_parameters_power_pass={BMC_PASSWORD}"
        self.like(old, new, "POST", "machines/", f"{form}&architecture=amd64/generic&commission=false{more}")

    def make_ready(self, name, **fields):
        self.maas.add(name, NEW, f"00:00:5e:00:53:{len(self.maas.machines):02}", **fields)
        self.act(None, None, name, "commission")
        self.settle()

    def allocate(self, old, new, name, cluster="training"):
        form = f"system_id={self.maas.named(name)['system_id']}&agent_name=railyard-{cluster}"
        self.like(old, new, "POST", "machines/?op=allocate", form)

    def annotate(self, old, new, name, rack="r1", **options):
        form = f"railyard_cluster=c&railyard_role=gpu_nodes&railyard_rack={rack}&railyard_deployment=1"
        self.act(old, new, name, "set_workload_annotations", form, **options)


def a_cluster_is_deployed(story):
    maas = story.maas
    story.like(1, None, "GET", "machines/")
    story.members(None, 1, "training")
    story.enlist(2, 2, "gpu02")
    story.enlist(None, None, "ctl", "&mac_addresses=00:00:5e:00:53:99")
    maas.commissioning_series = "focal"
    story.act(3, None, "ctl", "commission")
    maas.commissioning_series = "noble"
    story.act(4, 3, "ctl", "commission")
    story.act(None, None, "gpu02", "commission")
    story.make_ready("gpu01")
    for name in ("gpu01", "ctl", "gpu02"):
        story.allocate(5, 4, name)
    story.annotate(6, None, "ctl")
    story.annotate(None, None, "gpu01")
    story.annotate(None, 5, "gpu02", rack="")
    story.act(7, None, "gpu02", "deploy", "distro_series=noble&user_data=I2Nsb3VkLWNvbmZpZwp7fQo=")
    for name in ("gpu01", "ctl"):
        story.act(None, None, name, "deploy", "distro_series=noble")
    story.settle()
    story.members(8, 6, "training")
    story.annotate(11, 9, "gpu01", user="colleague")
    story.like(12, 11, "GET", "nodes/{ctl}/devices/?hardware_type=gpu&vendor_id=10de")
    story.like(13, 10, "GET", "nodes/{gpu02}/devices/?hardware_type=gpu&vendor_id=10de")
    story.like(14, 12, "GET", "machines/?status=deployed&tag=x")
    story.like(15, 13, "GET", "machines/?status=Deployed")
    story.allocate(66, 49, "gpu02")
    story.act(59, None, "gpu02", "commission")
    story.act(58, None, "gpu02", "mark_broken", user="user")


def its_machines_break_and_resist_release(story):
    story.act(16, 14, "gpu02", "mark_broken", "comment=GPU+3+fell+off+the+bus")
    story.settle()
    story.members(17, 15, "training", "&status=deployed")
    story.look(18, 16, "gpu02")
    story.act(19, 17, "gpu02", "mark_fixed")
    story.look(20, 18, "gpu02")
    story.maas.faults_of |= {"gpu01": "dead_bmc", "ctl": "stays_on"}
    story.act(21, 19, "gpu01", "release")
    story.members(22, None, "training")
    story.act(23, 20, "ctl", "release")
    story.look(24, 21, "ctl")
    story.settle()
    story.look(25, 22, "ctl")


def commissioning_fails_in_three_ways(story):
    maas = story.maas
    maas.faults_of |= {"gpu03": "no_pxe", "gpu06": "bad_disk", "gpu07": "dead_bmc"}
    story.enlist(None, None, "gpu03", "&mac_addresses=00:00:5e:00:53:93")
    story.look(9, 7, "gpu03")
    story.act(None, None, "gpu03", "commission")
    story.settle()
    story.look(10, 8, "gpu03")
    story.make_ready("gpu06")
    assert maas.named("gpu06")["status"] == FAILED_TESTING
    story.look(41, 29, "gpu06")
    story.like(64, 47, "GET", "nodes/{gpu06}/results/?type=testing")
    story.act(67, 50, "gpu06", "release")
    story.act(None, 51, "gpu06", "commission")
    story.act(68, 52, "gpu06", "test")
    story.enlist(None, None, "gpu07", "&mac_addresses=00:00:5e:00:53:97")
    story.act(42, 30, "gpu07", "commission")
    story.look(43, 31, "gpu07")
    story.like(65, 48, "GET", "events/?op=query&hostname=gpu07&level=DEBUG&limit=10")


def power_and_tags(story):
    story.enlist(26, 23, "gpu04", power_type="redfish")
    story.make_ready("gpu04", power_type="redfish")
    story.look(27, 24, "gpu04")
    story.like(28, 25, "GET", "machines/{gpu04}/?op=query_power_state")
    story.act(29, 26, "gpu04", "power_on")
    story.allocate(None, None, "gpu04")
    story.look(30, 27, "gpu04")
    story.act(31, None, "gpu04", "power_on")
    story.members(None, 28, "training")
    story.settle()
    story.act(32, None, "gpu04", "power_off", "stop_mode=soft")
    add = f"add={story.maas.named('gpu04')['system_id']}"
    story.like(33, 53, "GET", "tags/")
    story.like(34, None, "POST", "tags/", "name=railyard-login")
    story.like(35, None, "POST", "tags/railyard-login/?op=update_nodes", add)
    story.like(36, None, "GET", "tags/")
    story.like(37, None, "POST", "tags/", "name=a.b")
    story.like(None, None, "POST", "tags/", "name=auto")
    story.like(38, None, "POST", "tags/auto/?op=update_nodes", add)
    story.like(69, 54, "POST", "tags/", "name=mine", user="user")


def keys_users_and_images(story):
    maas = story.maas
    story.like(39, None, "GET", "machines/?status=deployed", user="stranger")
    story.like(40, None, "GET", "machines/", age=400)
    story.like(60, 43, "GET", "machines/nosuch/")
    story.like(61, 44, "GET", "account/prefs/sshkeys/")
    story.like(62, 45, "GET", "users/?op=whoami")
    story.like(63, 46, "GET", "boot-resources/")
    otter = maas.add("otter", NEW, "00:00:5e:00:53:98")["system_id"]
    story.like(44, None, "PUT", f"machines/{otter}/", "hostname=gpu09&power_type=ipmi&power_parameters_power_address=b")
    story.enlist(None, None, "gpu05", "&mac_addresses=00:00:5e:00:53:95")
    story.act(45, None, "gpu05", "commission", user="user")
    story.act(None, None, "gpu05", "commission")
    maas.tick()
    story.look(47, None, "gpu05")
    # The recording's machine was made Ready by hand, with its power on.
    maas.add("shared", power_state="on", status_message="Ready")
    form = f"system_id={maas.named('shared')['system_id']}&agent_name=railyard-shared"
    assert story.send("POST", "machines/?op=allocate", form, user="user").body["status"] == ALLOCATED
    story.members(46, None, "shared")


def a_bonded_machine_fails_to_install_and_then_succeeds(story):
    maas = story.maas
    story.make_ready("gpu11", _ports=TWO_PORTS)
    first, second = maas.named("gpu11")["interface_set"]
    second["vlan"] = first["vlan"]
    form = f"name=bond0&bond_mode=802.3ad&vlan={first['vlan']['id']}&parents={first['id']}&parents={second['id']}"
    story.like(48, 32, "POST", "nodes/{gpu11}/interfaces/?op=create_bond", form)
    bond = maas.named("gpu11")["interface_set"][-1]["id"]
    story.like(
        49, 33, "POST", f"nodes/{{gpu11}}/interfaces/{bond}/?op=link_subnet", "mode=AUTO&subnet=cidr:192.0.2.0/24"
    )
    story.allocate(None, None, "gpu11", "five")
    story.annotate(None, None, "gpu11")
    story.act(50, 34, "gpu11", "deploy", "distro_series=trixie")
    story.act(51, 35, "gpu11", "deploy", "distro_series=noble&hwe_kernel=hwe-99.04")
    maas.faults_of["gpu11"] = "bad_install"
    story.act(None, 36, "gpu11", "deploy", "distro_series=noble&hwe_kernel=hwe-24.04")
    story.settle()
    story.members(52, 37, "five")
    del maas.faults_of["gpu11"]
    story.act(None, None, "gpu11", "release")
    story.settle()
    story.allocate(None, None, "gpu11", "five")
    story.annotate(None, None, "gpu11")
    story.act(None, None, "gpu11", "deploy", "distro_series=noble")
    story.settle()
    story.members(53, 38, "five")
    story.act(54, 39, "gpu11", "lock")
    story.act(55, 40, "gpu11", "release")
    story.act(56, 41, "gpu11", "unlock")
    story.act(None, None, "gpu11", "rescue_mode")
    story.members(57, 42, "five")


@pytest.mark.skipif(not RECORDINGS.exists(), reason="the replies recorded from MAAS are in ../shared, which is absent")
@pytest.mark.parametrize("version", FOLDERS)
def test_the_stand_in_gives_every_recorded_reply(version):
    story = Story(version)
    a_cluster_is_deployed(story)
    its_machines_break_and_resist_release(story)
    commissioning_fails_in_three_ways(story)
    power_and_tags(story)
    keys_users_and_images(story)
    a_bonded_machine_fails_to_install_and_then_succeeds(story)
    assert story.compared == {file.name for file in story.folder.iterdir()}
