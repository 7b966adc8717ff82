import json
import ssl
import subprocess
import time
from collections import Counter

import pytest
from driving import ansible, call, inventory, play, source, twice
from loopback import Answer, serving
from maas_rack import MACS, SHEET, rack_on_the_newer_version  # noqa: F401
from maas_stand_in import KEY, KEYS, Maas
from maas_states import ALLOCATED, COMMISSIONING, DEPLOYED, NEW, READY

from plugins.module_utils.errors import Refusal
from plugins.module_utils.providers import host_keys
from plugins.module_utils.providers.maas import client, records
from plugins.module_utils.providers.maas import inventory as maas_inventory
from plugins.plugin_utils import polling


@pytest.fixture
def maas(rack):
    return rack.maas


def test_the_lifecycle_through_every_kind_of_fault(maas, rack):
    strangers = [maas.add("spare"), maas.add("theirs", DEPLOYED, _agent="terraform")]
    maas.misbehave()
    foreseen = rack.sends_nothing(lambda: rack.provision(check=True))
    assert "gpu01: enlist, commission, allocate, deploy" in foreseen["changes"]
    result = twice("maas_machines", cluster="a", user_data="#cloud-config\n", **rack.options)
    assert (result["failures"], len(result["deployed"])) == ({}, 3)
    assert Counter(Counter(maas.history).values()) == {1: 12}
    assert maas.named("gpu01")["_user_data"] == "#cloud-config\n"
    twice("maas_tag", name="fast", machines=["gpu01"], **maas.options)
    twice("maas_tag", name="fast", machines=["gpu01"], kernel_arguments="iommu=pt", **maas.options)
    twice("maas_tag", name="fast", machines=["gpu01"], state="absent", **maas.options)
    assert maas.tags == {"fast": "iommu=pt"}
    for state in ("off", "on"):
        twice("maas_power", machines=["gpu01", "gpu02"], state=state, **maas.options)
    twice("maas_machines", cluster="a", state="released", erase=True, **maas.options)
    assert [machine["status"] for machine in maas.machines.values()] == [READY, DEPLOYED, READY, READY, READY]
    assert not {name for _, name in maas.history} & {machine["hostname"] for machine in strangers}
    assert maas.injected >= {409, 429, 500, 503, "lost", "failed"}


def test_a_machine_is_known_by_its_mac(maas, rack):
    booted = maas.add("happy-otter", NEW, MACS["gpu01"], _power={}, power_type="")
    maas.add("gpu02")
    result = rack.provision(state="ready")
    assert (booted["hostname"], booted["status"]) == ("gpu01", READY)
    assert "lacks the MAC 00:00:5e:00:53:03" in result["failures"]["gpu02"]


def test_a_bad_sheet_sends_nothing(maas, rack):
    rack.sheet.write_text(SHEET + "gpu01,,,gpu,\n")
    with pytest.raises(Refusal, match="line 5: the name gpu01 is also on line 3"):
        rack.provision()
    assert not maas.requests


@pytest.mark.parametrize(
    ("options", "form"),
    [
        ({}, {}),
        ({"erase": True}, {"erase": "true", "quick_erase": "true"}),
        ({"secure_erase": True}, {"erase": "true", "quick_erase": "false", "secure_erase": "true"}),
    ],
)
def test_the_kinds_of_erasing(maas, rack, options, form):
    machine = maas.add("gpu01", DEPLOYED, _agent="railyard-a")
    rack.destroy(**options)
    assert machine["_release_form"] == form


def test_a_run_in_many_calls_takes_each_step_once(maas, rack, monkeypatch):
    rack.deploy()
    monkeypatch.setattr(polling, "SECONDS_PER_CALL", 0)
    maas.faults_of, maas.history = {"gpu02": "bad_install"}, []
    arguments = {"redeploy": ["gpu01", "gpu02"], "by_machine": {"ctl": {"kernel": "hwe-24.04"}}}
    result = polling.poll(lambda own: rack.provision(**own), arguments)
    assert Counter(Counter(maas.history).values()) == {1: 6}
    assert result["msg"].startswith("gpu02: Failed deployment")
    assert [machine["name"] for machine in result["deployed"]] == ["ctl", "gpu01"]
    assert result["notices"] == [
        "ctl: deployed, and left as it is. It needs a redeploy (provision_redeploy) to install the kernel hwe-24.04"
        " in place of ga-24.04."
    ]
    maas.faults_of = {"gpu01": "stays_on"}
    assert polling.poll(lambda own: rack.destroy(**own), {})["progress"] == "2 Ready, 1 Releasing failed"


def test_a_machine_that_never_arrives_meets_the_deadline(maas, rack):
    maas.add("ctl", COMMISSIONING, MACS["ctl"])
    maas.faults_of = {"ctl": "hangs"}
    result = polling.poll(lambda own: rack.provision(**own), {"state": "ready", "timeout": 1})
    assert result["failures"]["ctl"] == "it is still Commissioning after 1 s. Run this again"


def test_the_playbook_destroy_needs_the_name_and_names_what_it_leaves(maas, rack):
    variables = {"railyard_cluster_name": "a", "provision_maas": rack.options}
    rack.deploy()
    maas.add("theirs", DEPLOYED, owner="user", _agent="railyard-a")
    listed = rack.sends_nothing(lambda: play("destroy", ok=False, destroy_confirm="b", **variables))
    assert "gpu02: release" in listed
    assert "Cannot be released: theirs: user has it" in listed
    maas.faults_of = {"gpu01": "stays_on"}
    left = play("destroy", ok=False, destroy_confirm="a", **variables).rpartition("are not released:")[2]
    assert "gpu01: Releasing failed" in left
    assert "theirs: user has it" in left
    assert rack.states() == {"ctl": "Ready", "gpu01": "Releasing failed", "gpu02": "Ready", "theirs": "Deployed"}


def test_nothing_is_drained_for_a_redeploy_that_cannot_succeed(maas, rack, tmp_path):
    rack.deploy()
    maas.named("gpu01")["locked"] = True
    hosts = tmp_path / "hosts.yml"
    hosts.write_text("slurm_controller: {hosts: {ctl: {ansible_host: 127.0.0.1, ansible_port: 1}}}")
    variables = {"railyard_cluster_name": "a", "provision_maas": rack.options, "provision_redeploy": "GPU01, gpu02"}
    text = rack.sends_nothing(lambda: play("provision", "-i", hosts, ok=False, **variables))
    assert "Nothing was drained or redeployed. gpu01: it is locked" in text


@pytest.mark.parametrize(("more", "shown"), [({}, "Incorrect password"), ({"misspelt": 1}, "misspelt")])
def test_no_credential_shows_in_verbose_output(maas, rack, tmp_path, more, shown):
    own = {"bmc_password": "s3cr3t-but-wrong", "power_parameters": {"k_g": "s3cr3t-key"}}
    options = rack.options | {"state": "ready", "by_machine": {"gpu01": own}} | more
    (tmp_path / "secret.json").write_text(json.dumps({"provision_maas": options}))
    text = play("provision", "-vvv", "--diff", "-e", f"@{tmp_path}/secret.json", ok=False)
    assert shown in text
    assert "s3cr3t" not in text


@pytest.mark.parametrize(
    ("status", "fields", "state", "cause"),
    [
        (ALLOCATED, {"owner": "admin"}, "on", "it is Allocated, so MAAS would install its default image"),
        (READY, {}, "on", "it is Ready and has no owner"),
        (DEPLOYED, {"power_type": "redfish"}, "off", "cannot ask for a shutdown through redfish"),
        (DEPLOYED, {"locked": True}, "off", "it is locked"),
    ],
)
def test_power_refuses_what_would_do_something_else(maas, rack, status, fields, state, cause):
    maas.add("gpu01", status, **fields)
    with pytest.raises(Refusal, match=f"gpu01: .*{cause}"):
        rack.sends_nothing(lambda: call("maas_power", machines=["gpu01"], state=state, **maas.options))


def test_power_is_cut_through_redfish_when_that_is_asked_for(maas):
    machine = maas.add("gpu01", DEPLOYED, power_type="redfish")
    twice("maas_power", machines=["gpu01"], state="off", soft=False, **maas.options)
    assert machine["_was_cut_off"]


def test_an_error_without_a_cause_gets_one(maas, monkeypatch):
    machine = maas.add("gpu01")
    as_user = client.Maas(maas.options | {"api_key": KEYS["user"], "ca_path": None})
    with pytest.raises(Refusal, match=r"op=commission.* answered 403: .*administrator's key"):
        as_user.act(machine, "commission")
    monkeypatch.setattr(client.signature, "time", type("Slow", (), {"time": lambda: time.time() - 400}))
    with pytest.raises(Refusal, match="The clocks of this machine and of MAAS differ"):
        as_user.machines()


def populate(maas):
    maas.add("gpu01", 6, tag_names=["railyard-gpu", "h100"], workload_annotations={"railyard_rack": "row 1"})
    maas.add("ctl", 6, gpus=0, workload_annotations={"railyard_role": "slurm_controller", "note": "{{ 1 + 1 }}"})
    maas.add("theirs", 6, tag_names=["gpu", "gpu_nodes"], pool={"name": "other-team"})
    maas.add("spare", 4, tag_names=["railyard-gpu"])


def test_the_environment_is_enough_for_the_inventory(maas, tmp_path):
    populate(maas)
    groups, hosts = inventory(source(tmp_path, "maas"), MAAS_URL=f"{maas.url}/MAAS/r/machines", MAAS_API_KEY=KEY)
    assert (groups["gpu_nodes"], groups["slurm_controller"], groups["maas_pool_other_team"]) == (
        ["gpu01"],
        ["ctl"],
        ["theirs"],
    )
    wanted = {
        "ansible_host": "192.0.2.2",
        "railyard_gpu_model": "h100",
        "railyard_gpu_count": 8,
        "railyard_placement": ["row_1"],
    }
    assert wanted.items() <= hosts["gpu01"].items()
    assert "spare" not in hosts


def test_filters_rules_and_the_cache(maas, tmp_path):
    populate(maas)
    rules = {"groups": {"big": "railyard_gpu_count == 8"}, "compose": {"twice": "railyard_gpu_count * 2"}}
    rules["keyed_groups"] = [{"key": "railyard_gpu_model", "prefix": "model"}]
    cache = {"cache": True, "cache_plugin": "ansible.builtin.jsonfile", "cache_connection": str(tmp_path / "cache")}
    path = source(tmp_path, "maas", filters={"pool": "default"}, **rules, **cache, **maas.options)
    groups, hosts = first = inventory(path)
    assert (groups["big"], groups["model_h100"], hosts["gpu01"]["twice"], sorted(hosts)) == (
        ["gpu01"],
        ["gpu01"],
        16,
        ["ctl", "gpu01"],
    )
    assert maas.requests[0].query == {"status": ["deployed"], "pool": ["default"]}
    maas.requests.clear()
    assert inventory(path) == first
    assert not maas.requests
    assert "s3cr3t" not in repr(first) + "".join(file.read_text() for file in (tmp_path / "cache").iterdir())


def test_a_machine_that_is_out_of_service_is_named_also_from_the_cache(maas, tmp_path):
    maas.rescue_mode(maas.add("gpu01", DEPLOYED, _agent="railyard-a"))
    cache = {"cache": True, "cache_plugin": "ansible.builtin.jsonfile", "cache_connection": str(tmp_path / "cache")}
    path = source(tmp_path, "maas", cluster="a", **cache, **maas.options)
    for _ in range(2):
        maas.requests.clear()
        assert "gpu01 (Rescue mode)" in " ".join(ansible("ansible-inventory", "-i", path, "--list").stderr.split())
    assert not maas.requests


@pytest.mark.parametrize(
    ("options", "cause"), [({"filter": {}}, "Did you mean filters?"), ({"api_key": "a:b:c"}, "401")]
)
def test_a_source_that_fails_fails_the_run(maas, tmp_path, options, cause):
    path = source(tmp_path, "maas", **maas.options | options)
    assert cause in " ".join(
        ansible("ansible-inventory", "-i", path, "-i", "other,", "--list", ok=False).stderr.split()
    )


def fetch(maas, **options):
    defaults = {"cluster": None, "owners": [], "filters": {}, "subnet": None, "concurrency": 4, "ca_path": None}
    return maas_inventory.fetch(maas.options | defaults | options).hosts


def test_a_partial_answer_is_no_smaller_inventory(maas, monkeypatch):
    populate(maas)
    assert len(fetch(maas, subnet="pxe")) == len(fetch(maas, subnet="192.0.2.0/24")) == 3
    with pytest.raises(Refusal, match="no address in the subnet"):
        fetch(maas, subnet="198.51.100.0/24")
    monkeypatch.setattr(maas, "fault_for", lambda request: Answer(500) if "id2" in request.path else None)
    with pytest.raises(Refusal, match="answered 500"):
        fetch(maas)
    for body in ('[{"hostname": "cut', {"detail": "sign in"}):
        monkeypatch.setattr(maas, "fault_for", lambda _, body=body: Answer(200, body))
        with pytest.raises(Refusal):
            fetch(maas)


def test_two_clusters_in_one_maas_are_not_mixed(maas):
    for name in "ab":
        maas.add(name, 6, workload_annotations={"railyard_cluster": name}, _agent=f"railyard-{name}")
    with pytest.raises(Refusal, match="the clusters a, b"):
        fetch(maas)
    assert [host["name"] for host in fetch(maas, cluster="b")] == ["b"]


def test_a_real_record(captures):
    machine = json.loads((captures.parent / "api-specs/maas-gomaasclient/machine.json").read_text())
    assert maas_inventory.describe(machine, [], None)["variables"]["ansible_host"] == machine["fqdn"]
    machine["interface_set"][-1]["links"] = [{"ip_address": "2001:db8::1"}, {"ip_address": "192.0.2.7"}]
    assert records.address(machine, None) == "192.0.2.7"


def test_tls_is_verified_and_redirects_are_not_followed(tmp_path, monkeypatch):
    pem = tmp_path / "own.pem"
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=maas -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        ["openssl", *request.split(), "-keyout", tmp_path / "key", "-out", pem], check=True, capture_output=True
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem, tmp_path / "key")
    with serving(Maas(), tls) as maas:
        with pytest.raises(Refusal, match="not trusted"):
            fetch(maas)
        trusting = client.Maas(maas.options | {"ca_path": str(pem)})
        assert trusting.machines() == []
        monkeypatch.setattr(maas, "fault_for", lambda _: Answer(302, KEY, Location=f"{maas.url}/elsewhere"))
        with pytest.raises(Refusal, match=f"answered 302.*{maas.url}/elsewhere") as refusal:
            trusting.machines()
        assert "s3cr3t" not in str(refusal.value)


def test_only_that_hosts_keys_are_replaced(tmp_path):
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    key, path = (tmp_path / "key.pub").read_text(), tmp_path / "known_hosts"
    path.write_text(f"192.0.2.1 {key}192.0.2.11 {key}")
    subprocess.run(["ssh-keygen", "-Hf", path], check=True, capture_output=True)
    other = path.read_text().splitlines()[1]
    host_keys.replace(path, {"192.0.2.1": ["new"]})
    assert path.read_text().splitlines() == [other, "new"]
