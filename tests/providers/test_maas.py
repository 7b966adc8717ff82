import json
import ssl
import subprocess
from collections import Counter

import pytest
from driving import ansible, call, inventory, play, source, twice
from loopback import Answer, serving
from maas_stand_in import KEY, Maas

from plugins.module_utils.errors import Refusal
from plugins.module_utils.providers import host_keys
from plugins.module_utils.providers.maas import client
from plugins.module_utils.providers.maas import inventory as maas_inventory

PASSWORD = "s3cr3t-of-bmc"
SHEET = "name,bmc,mac,role,rack\n" + "".join(
    f"{name},192.0.2.{n},00:00:5e:00:53:0{n},{role},r1\n"
    for n, (name, role) in enumerate([("ctl", "controller"), ("gpu01", "gpu"), ("gpu02", "gpu")], 1)
)


@pytest.fixture
def maas():
    with serving(Maas()) as service:
        yield service


@pytest.fixture
def rack(maas, tmp_path):
    (tmp_path / "rack.csv").write_text(SHEET)
    return maas.options | {"rack_sheet": str(tmp_path / "rack.csv"), "bmc_username": "admin", "bmc_password": PASSWORD}


def test_the_lifecycle_through_every_kind_of_fault(maas, rack):
    strangers = [maas.add("spare"), maas.add("theirs", 6, owner="admin", _agent="terraform")]
    maas.misbehave()
    assert (
        "gpu01: enlist, commission, allocate, deploy"
        in call("maas_machines", check=True, cluster="a", **rack)["changes"]
    )
    assert not maas.writes()
    result = twice("maas_machines", cluster="a", user_data="#cloud-config\n", **rack)
    assert (result["failures"], len(result["deployed"])) == ({}, 3)
    assert Counter(Counter(maas.history).values()) == {1: 12}
    assert maas.named("gpu01")["_user_data"] == "#cloud-config\n"
    twice("maas_tag", name="fast", machines=["gpu01"], **maas.options)
    twice("maas_tag", name="fast", machines=["gpu01"], state="absent", **maas.options)
    for state in ("off", "on"):
        twice("maas_power", machines=["gpu01", "gpu02"], state=state, **maas.options)
    twice("maas_machines", cluster="a", state="released", erase=True, **maas.options)
    assert [machine["status"] for machine in maas.machines.values()] == [4, 6, 4, 4, 4]
    assert not {name for _, name in maas.history} & {machine["hostname"] for machine in strangers}
    assert maas.injected >= {409, 429, 500, 503, "lost", "failed"}


def test_failures_have_maass_reason_and_stop_nobody_else(maas, rack):
    maas.failing = {"gpu01"}
    maas.add("gpu02", 6, "00:00:5e:00:53:03", owner="colleague")
    result = call("maas_machines", cluster="a", **rack)
    assert result["failures"] == {
        "gpu01": "Failed deployment: curtin: no disk to install on",
        "gpu02": "it is Deployed, and colleague has it for something else",
    }
    assert [machine["name"] for machine in result["deployed"]] == ["ctl"]
    maas.failing = set()
    assert list(call("maas_machines", cluster="a", **rack)["failures"]) == ["gpu02"]


def test_a_machine_is_known_by_its_mac(maas, rack):
    booted = maas.add("happy-otter", 0, "00:00:5e:00:53:02")
    maas.add("gpu02")
    result = call("maas_machines", cluster="a", state="ready", **rack)
    assert (booted["hostname"], booted["status"]) == ("gpu01", 4)
    assert "lacks the MAC 00:00:5e:00:53:03" in result["failures"]["gpu02"]


def test_a_bad_sheet_sends_nothing(maas, rack, tmp_path):
    (tmp_path / "rack.csv").write_text(SHEET + "gpu01,,,gpu,\n")
    with pytest.raises(Refusal, match="line 5: the name gpu01 is also on line 3"):
        call("maas_machines", cluster="a", **rack)
    assert not maas.requests


def test_the_playbooks_keep_secrets_and_destroy_needs_the_name(maas, rack):
    variables = {"railyard_cluster_name": "a", "provision_maas": rack | {"state": "allocated"}}
    play("provision", **variables)
    listed = play("destroy", ok=False, destroy_confirm="b", **variables)
    assert "gpu02: release" in listed
    assert maas.named("gpu02")["status"] == 10
    play("destroy", destroy_confirm="a", **variables)
    assert {machine["status"] for machine in maas.machines.values()} == {4}


def test_no_credential_shows_in_verbose_output(maas, rack, tmp_path):
    (tmp_path / "secret.json").write_text(json.dumps({"provision_maas": rack | {"distro_series": "warty"}}))
    text = play("provision", "-vvv", "--diff", "-e", f"@{tmp_path}/secret.json", ok=False)
    assert "not a valid distro_series" in text
    assert "s3cr3t" not in text


def test_a_machine_that_never_arrives_meets_the_deadline(maas, rack):
    maas.add("ctl", 1, "00:00:5e:00:53:01")
    text = play("provision", ok=False, provision_maas=rack | {"state": "ready", "timeout": 8, "poll_seconds": 0.05})
    assert "ctl: it is not there after 8 s" in text
    assert maas.named("gpu01")["status"] == 4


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
        "ansible_host": "192.0.2.1",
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


@pytest.mark.parametrize(
    ("options", "cause"), [({"filter": {}}, "Did you mean filters?"), ({"api_key": "a:b:c"}, "401")]
)
def test_a_source_that_fails_fails_the_run(maas, tmp_path, options, cause):
    path = source(tmp_path, "maas", **maas.options | options)
    assert cause in " ".join(
        ansible("ansible-inventory", "-i", path, "-i", "other,", "--list", ok=False).stderr.split()
    )


def fetch(maas, **options):
    return maas_inventory.fetch(
        maas.options | {"cluster": None, "filters": {}, "subnet": None, "concurrency": 4, "ca_path": None} | options
    )


def test_a_partial_answer_is_no_smaller_inventory(maas, monkeypatch):
    populate(maas)
    assert len(fetch(maas, subnet="cluster")) == len(fetch(maas, subnet="192.0.2.0/24")) == 3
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
    assert maas_inventory.address(machine, None) == "192.0.2.7"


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
        with pytest.raises(Refusal, match=r"answered 302: [*:]+$"):
            trusting.machines()


def test_only_that_hosts_keys_are_replaced(tmp_path):
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    key, path = (tmp_path / "key.pub").read_text(), tmp_path / "known_hosts"
    path.write_text(f"192.0.2.1 {key}192.0.2.11 {key}")
    subprocess.run(["ssh-keygen", "-Hf", path], check=True, capture_output=True)
    other = path.read_text().splitlines()[1]
    host_keys.replace(path, {"192.0.2.1": ["new"]})
    assert path.read_text().splitlines() == [other, "new"]
