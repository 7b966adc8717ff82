"""The program here is a script that replays what real OpenTofu printed: see terraform/main.tf."""

import json
import shlex
from contextlib import suppress
from pathlib import Path

import pytest
from driving import ansible, inventory, source
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.errors import Refusal
from plugins.module_utils.providers.terraform import hosts_output
from plugins.module_utils.providers.terraform.inventory import Output, fetch, hosts_from
from railyard import cli

RECORDED = Path(__file__).with_name("terraform")
OUTPUTS = (RECORDED / "outputs.json").read_text()
REPLAY = f"cat {shlex.quote(str(RECORDED / 'outputs.json'))}"
DEFAULTS = {"project_dir": ".", "output": "railyard", "program": None, "workspace": None, "timeout": 20, "file": None}
HOST = {"address": "192.0.2.11", "roles": ["gpu"]}


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Makes a script the only tofu or terraform on PATH. It logs its calls."""
    directory = tmp_path / "bin"
    directory.mkdir()
    monkeypatch.setenv("PATH", str(directory))

    def install(script, name="tofu"):
        log = f'echo "{name} $* [$TF_WORKSPACE]" >> {tmp_path}/calls'
        (directory / name).write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{log}\n{script}\n")
        (directory / name).chmod(0o755)

    return install


def read(directory, **options):
    return {host["name"]: host for host in fetch(DEFAULTS | {"directory": str(directory)} | options)}


def refusal(directory, **options):
    with pytest.raises(Refusal) as caught:
        read(directory, **options)
    assert "s3cr3t" not in str(caught.value)
    return str(caught.value)


def test_the_inventory_through_ansible_and_its_cache(install, tmp_path):
    install(REPLAY)
    path = source(tmp_path, "terraform", cache=True, cache_plugin="jsonfile", cache_connection=f"{tmp_path}/cache")
    groups, hosts = inventory(path)
    assert {name: members for name, members in groups.items() if members} == {
        "slurm_controller": ["ctl"],
        "slurm_login": ["ctl"],
        "gpu_nodes": ["cheap", "gpu01", "gpu02"],
        "spot_nodes": ["cheap"],
        "hall_a": ["gpu01", "gpu02"],
    }
    assert hosts["gpu02"] == {
        "ansible_host": "192.0.2.12",
        "terraform_id": "i-1",
        "railyard_gpu_model": "h100",
        "railyard_gpu_count": 8,
        "railyard_placement": ["leaf_1", "spine"],
        "site": "own",
        "motd": "{{ 6 * 7 }}",
    }
    assert [hosts["ctl"][name] for name in ("ansible_user", "ansible_port", "site")] == ["admin", 2222, "shared"]
    assert hosts["cheap"]["railyard_gpu_count"] == 4
    (cache,) = (tmp_path / "cache").iterdir()
    assert "192.0.2.12" in cache.read_text()
    assert "s3cr3t" not in cache.read_text() + repr(hosts)

    # From the cache, and text that looks like a template stays text. The module debug reaches no host.
    shown = ansible("ansible", "-i", path, "ctl", "-m", "debug", "-a", "var=motd").stdout
    assert "{{ 6 * 7 }}" in shown
    assert (tmp_path / "calls").read_text() == f"tofu -chdir={tmp_path} output -json -no-color []\n"


def test_a_refusal_leaks_nothing_at_the_highest_verbosity(install, tmp_path):
    install(f"{REPLAY} | head -c -9")
    log = {"ANSIBLE_LOG_PATH": f"{tmp_path}/log", "ANSIBLE_DISPLAY_TRACEBACK": "always"}
    done = ansible("ansible-inventory", "-i", source(tmp_path, "terraform"), "--list", "-vvvvv", ok=False, **log)
    said = " ".join((done.stdout + done.stderr + (tmp_path / "log").read_text()).split())
    assert "is cut off" in said
    assert "s3cr3t" not in said


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("marked", "The output marked is sensitive"),
        ("password", "The output password is sensitive"),
        ("unmarked", "repeat text of the sensitive output password"),
        ("hosts", "There is no output hosts, only marked, password, railyard"),
    ],
)
def test_sensitive_outputs_are_refused(tmp_path, output, cause):
    assert cause in refusal(RECORDED, file="outputs.json", output=output)


@pytest.mark.parametrize(
    ("secret", "fields"),
    [
        ("s3cr3t-value", {"id": "s3cr3t-value"}),
        ("s3cr3t-value\n", {"variables": {"deep": [{"er": "is s3cr3t-value"}]}}),
        ("s3cr3t-value", {"variables": {"tokens": {"s3cr3t-value": "admin"}}}),
        ("s3cr3t/value", {"placement": ["s3cr3t/value"]}),
        ("s3cr3t-VALUE", {"gpu_model": "s3cr3t-VALUE"}),
        ({"keys": ["s3cr3t-value"]}, {"variables": {"key": "s3cr3t-value"}}),
        ("s3cr3t-VALUE", {"roles": ["s3cr3t-VALUE"]}),
        ("s3cr3t value", {"groups": ["s3cr3t value"]}),
        ("s3cr3t", {"variables": {"pin": "s3cr3t"}}),
    ],
)
def test_a_copy_of_a_secret_is_refused_without_being_quoted(secret, fields):
    outputs = {"key": Output(secret, True), "railyard": Output({"version": 1, "hosts": {"a": HOST | fields}}, False)}
    with pytest.raises(Refusal, match="sensitive output key") as caught:
        hosts_from(outputs, "railyard")
    assert "s3cr3t" not in str(caught.value)


def test_which_program_runs(install, tmp_path):
    assert "Neither tofu nor terraform is on PATH" in refusal(tmp_path)
    assert "The program tofu is missing" in refusal(tmp_path, program="tofu")
    install(REPLAY, "terraform")
    read(tmp_path)
    install(REPLAY, "tofu")
    read(tmp_path)
    read(tmp_path, program="bin/terraform")
    calls = (tmp_path / "calls").read_text().splitlines()
    assert [call.split()[0] for call in calls] == ["terraform", "tofu", "terraform"]
    assert "There is no folder" in refusal(tmp_path, project_dir="elsewhere")


def test_a_misspelt_workspace_is_not_read_because_that_would_create_it(install, tmp_path):
    install(f"if [ $2 = workspace ]; then printf '  default\\n* prod\\n\\n'; else {REPLAY}; fi")
    assert "has no workspace prdo. Choose from default, prod." in refusal(tmp_path, workspace="prdo")
    assert "prdo" not in (tmp_path / "calls").read_text()
    assert "ctl" in read(tmp_path, workspace="prod")
    assert (tmp_path / "calls").read_text().endswith("output -json -no-color [prod]\n")


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo {}", "nothing is applied yet"),
        ("true", "is empty"),
        ("exit 3", "failed: exit status 3"),
        ("kill -9 $$", "failed: exit status -9"),
        (f"{REPLAY}; exit 1", "failed: exit status 1"),
        (f"cat {RECORDED}/failure.txt >&2; exit 1", "failed: Invalid single-argument block definition. Run it"),
        ("echo 'Error: no state at https://me:s3cr3t@state.invalid/a?sig=s3cr3t' >&2; exit 1", "state.invalid/a."),
        ('echo "Error: bad $TF_VAR_token" >&2; exit 1', "failed: bad ********"),
        (f"{REPLAY} | head -c -9", "is not JSON, or is cut off"),
        ("echo '\"s3cr3t-of-terraform\"'", "does not say which outputs are sensitive"),
    ],
)
def test_a_program_that_fails(install, tmp_path, monkeypatch, script, cause):
    monkeypatch.setenv("TF_VAR_token", "s3cr3t-variable")
    install(script)
    assert cause in refusal(tmp_path)


def test_a_program_that_hangs(install, tmp_path):
    install(f"{REPLAY}; exec sleep 60")
    assert "gave no answer in 0.2 s" in refusal(tmp_path, timeout=0.2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_saved_outputs_as_shells_write_them(tmp_path, encoding):
    (tmp_path / "saved").write_text(OUTPUTS, encoding, newline="\r\n")
    assert read(tmp_path, file="saved") == read(RECORDED, file="outputs.json")


def test_another_tool_may_reorder_the_hosts_and_write_numbers_with_a_point():
    hosts = {"b": HOST | {"gpu_count": 8.0}, "a": HOST | {"address": "192.0.2.10"}}
    first, second = hosts_output.read_hosts({"version": 1.0, "hosts": hosts})
    assert (first["name"], second["variables"]["railyard_gpu_count"]) == ("a", 8)


def test_a_file_that_is_missing_or_holds_one_bare_output(tmp_path):
    assert "No such file" in refusal(tmp_path, file="saved")
    (tmp_path / "saved").write_text(json.dumps(json.loads(OUTPUTS)["marked"]["value"]))
    assert "without an output's name" in refusal(tmp_path, file="saved")


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (json.dumps({"version": 1}), "It has no version"),
        ({"hosts": {"a": HOST}}, "It has no version"),
        ({"version": 2, "machines": []}, "Its version is 2, and this Railyard reads 1"),
        ({"version": True}, "`version` is not a whole number"),
        ({"version": 1, "host": {}}, "Did you mean `hosts`"),
        ({"version": 1}, "`hosts` is missing"),
        ({"version": 1, "hosts": [HOST]}, "`hosts` is a list"),
        ({"version": 1, "hosts": {}}, "lists no host"),
        ({"version": 1, "hosts": {"a": "192.0.2.1"}}, "a: The host is text"),
        ({"version": 1, "hosts": {"gpu[1:2]": HOST}}, "cannot be a host's name"),
        ({"version": 1, "hosts": {"gpu_nodes": HOST}}, "both a host and a group"),
        ({"version": 1, "hosts": {"a": HOST, "b": HOST}}, "a and b have the same address"),
        ({"version": 1, "hosts": {"a": {}, "b": {}, "c": HOST | {"port": 0}}}, "a, b: `roles` is missing.*\nc: `port`"),
    ],
)
def test_an_output_of_the_wrong_shape(value, cause):
    with pytest.raises(Refusal, match=cause):
        hosts_output.read_hosts(value)


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("address", None, "missing or empty"),
        ("address", "", "missing or empty"),
        ("address", ["192.0.2.1"], "is a list"),
        *(("address", text, "no IP address") for text in ("192.0.2.1/24", "192.0.2.1:22", "192.0.2.256", "-x", "a\n")),
        ("adress", "a", "Did you mean `address`"),
        ("ansible_host", "a", "Did you mean `address`"),
        ("roles", ["gpus"], "Did you mean gpu"),
        ("roles", {"gpu": True}, "not a list of text"),
        ("user", "a b", "`user` is not plain text"),
        ("id", "a -o b", "`id` is not plain text"),
        ("port", 70000, "from 1 to 65535"),
        *(("gpu_count", count, "not a whole number") for count in (-1, 1.5, True, "eight")),
        ("placement", [["a"]], "not a list of text"),
        ("spot", 1, "true or false"),
        ("groups", ["a-b"], "cannot be one of `groups`"),
        ("groups", ["all"], "cannot be one of `groups`"),
        ("variables", [], "`variables` is a list"),
        ("variables", {"a-b": 1}, "cannot be a variable's name"),
        ("variables", {"ansible_host": "b"}, "the host's field `address`"),
    ],
)
def test_a_wrong_field_is_refused_by_the_hosts_name(field, value, cause):
    with pytest.raises(Refusal, match=f"^gpu01: .*{cause}"):
        hosts_output.read_hosts({"version": 1, "hosts": {"gpu01": HOST | {field: value}}})


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, max_size=2),
    max_leaves=4,
)


@given(st.sampled_from(hosts_output.HOST_FIELDS), JSON)
def test_any_value_is_refused_or_gives_a_host_of_the_common_shape(field, value):
    with suppress(Refusal):
        (host,) = hosts_from({"o": Output({"version": 1, "hosts": {"a": HOST | {field: value}}}, False)}, "o")
        variables = host["variables"]
        assert variables["ansible_host"].split() == [variables["ansible_host"]]
        assert type(variables["railyard_gpu_count"]) in (int, type(None))
        assert all(isinstance(place, str) and place for place in variables["railyard_placement"])


@pytest.mark.parametrize("program", ["tofu", "terraform"])
def test_init_names_the_program_that_is_installed(install, tmp_path, capsys, program):
    install("true", program)
    project = tmp_path / "my cluster"
    assert cli.main(["init", str(project), "--from", "terraform"]) == 0
    commands = [shlex.split(line) for line in capsys.readouterr().out.splitlines()[1:]]
    assert commands[1] == [program, f"-chdir={project}", "apply"]
    assert commands[-1] == ["railyard", "run", "site", "-i", f"{project}/terraform.yml"]
