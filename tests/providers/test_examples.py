"""The inventories that `railyard init` writes. No test here connects to a host."""

import importlib
import os

import jinja2
import pytest
import yaml
from driving import PUBLIC_KEY, ROOT, ansible, ssh_settings
from gcp_stand_in import Google
from loopback import serving
from together_stand_in import Together

from railyard import cli, init

SOURCES = sorted(path.name for path in (ROOT / "inventories").iterdir())


def load(path):
    return yaml.safe_load((ROOT / "inventories" / path).read_text())


def edit(path, change):
    content = yaml.safe_load(path.read_text())
    change(content)
    path.write_text(yaml.safe_dump(content))


def provision(inventory, ok, **environment):
    done = ansible("ansible-playbook", "playbooks/provision.yml", "-i", inventory, ok=ok, **environment)
    return " ".join((done.stdout + done.stderr).split())


@pytest.mark.parametrize("name", [name for name in SOURCES if name != "static"])
def test_the_examples_use_only_options_that_exist(name, tmp_path, capsys):
    assert cli.main(["init", str(tmp_path), "--from", name]) == 0
    options = yaml.safe_load((tmp_path / "group_vars/all.yml").read_text()).get(f"provision_{name}")
    assert bool(options) == (name in init.PROVISIONED) == ("railyard run provision" in capsys.readouterr().out)
    if options:
        module = importlib.import_module(f"plugins.modules.{name}_{'machines' if name == 'maas' else 'cluster'}")
        assert options.keys() <= module.ARGUMENTS.keys()
    for path in tmp_path.glob("*.yml"):
        collection, _, plugin = yaml.safe_load(path.read_text())["plugin"].rpartition(".")
        assert path.name.endswith(f"{plugin}.yml")
        assert collection != "railyard.gpu" or (ROOT / f"plugins/inventory/{plugin}.py").exists()


@pytest.mark.parametrize(
    ("name", "id_variable"), [("aws", "instance_id"), ("azure", "vmid"), ("terraform", "terraform_id")]
)
def test_the_first_login_asks_no_question_and_files_the_key_under_the_machines_id(name, id_variable):
    variables = load(f"{name}/group_vars/all.yml")
    words = jinja2.Template(variables["ansible_ssh_common_args"]).render({id_variable: "id-1"})
    settings = ssh_settings({"ansible_ssh_common_args": words})
    assert (settings["stricthostkeychecking"], settings["hostkeyalias"]) == ("accept-new", "id-1")
    assert variables["ansible_user"]


def test_aws_and_azure_keep_machines_that_are_down_and_aws_names_each_apart():
    aws = load("aws/1.aws_ec2.yml")
    assert set(aws["filters"]["instance-state-name"]) == {"pending", "running", "stopping", "stopped"}
    assert not any(source.startswith("tag:") for source in aws["hostnames"])
    filters = map(jinja2.Environment().compile_expression, load("azure/1.azure_rm.yml")["default_host_filters"])
    assert not any(drops(powerstate="deallocated", provisioning_state="updating") for drops in filters)


def test_googles_example_is_refused_without_a_key_and_leads_to_a_login_with_one(tmp_path):
    project, home = tmp_path / "training", tmp_path / "home"
    cli.main(["init", str(project), "--from", "gcp"])
    (home / ".ssh").mkdir(parents=True)
    (home / "gcloud").touch(0o755)
    environment = {"HOME": str(home), "PATH": f"{home}:{os.environ['PATH']}"}
    with serving(Google()) as google:
        specific = {"count": "2", "instanceProperties": {"machineType": "a3-megagpu-8g"}}
        google.resources["zones/us-east4-b/reservations/your-reservation"] = {"specificReservation": specific}
        edit(project / "gcp.yml", lambda content: content.update(google.options))
        edit(project / "group_vars/all.yml", lambda content: content["provision_gcp"].update(google.options))
        assert "ssh-keygen -t ed25519" in provision(project / "gcp.yml", ok=False, **environment)
        assert not google.writes()
        (home / ".ssh/id_ed25519.pub").write_text(f"{PUBLIC_KEY} me@desk\r\n")
        provision(project / "gcp.yml", ok=True, **environment)
    user = load("gcp/group_vars/all.yml")["ansible_user"]
    items = google.resources["zones/us-east4-b/instances/training-gpu-002"]["metadata"]["items"]
    assert items == [{"key": "ssh-keys", "value": f"{user}:{PUBLIC_KEY} me@desk"}]


def test_togethers_example_rents_nothing_until_it_has_a_login_name(tmp_path):
    cli.main(["init", str(tmp_path), "--from", "together"])
    with serving(Together()) as together:
        environment = {"TOGETHER_BASE_URL": together.url, "TOGETHER_API_KEY": together.options["api_key"]}
        assert "Set it to your login name" in provision(tmp_path / "together.yml", ok=False, **environment)
    assert not together.requests
