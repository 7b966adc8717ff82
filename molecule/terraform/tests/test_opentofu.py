import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from lab_cluster import ROOT

RECORDED = ROOT / "tests/providers/terraform"
SECRET = "s3cr3t-of-terraform"
SENSITIVE_OUTPUT = f'output "password" {{\n  value = "{SECRET}"\n  sensitive = true\n}}\n'


def run(*command):
    done = subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=600)
    return done.returncode, " ".join((done.stdout + done.stderr).split())


def must_run(*command):
    status, text = run(*command)
    assert status == 0, text
    return text


@pytest.fixture(scope="module", autouse=True)
def opentofu(own_settings, tmp_path_factory):
    """The one on PATH, or else conda-forge's."""
    with pytest.MonkeyPatch.context() as patch:
        if not shutil.which("tofu"):
            assert shutil.which("micromamba"), "This scenario needs tofu on PATH, or micromamba to install it."
            prefix = tmp_path_factory.mktemp("opentofu") / "env"
            must_run("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "opentofu=1.11.5")
            patch.setenv("PATH", f"{os.environ['PATH']}:{prefix}/bin")
        yield


def test_opentofu_still_prints_what_the_quick_tests_replay(tmp_path):
    shutil.copy(RECORDED / "main.tf", tmp_path)
    must_run("tofu", f"-chdir={tmp_path}", "init")
    must_run("tofu", f"-chdir={tmp_path}", "apply", "-auto-approve")
    printed = subprocess.check_output(["tofu", f"-chdir={tmp_path}", "output", "-json"], text=True)
    assert json.loads(printed) == json.loads((RECORDED / "outputs.json").read_text())


def describe_the_lab(cluster, project):
    """Edits the example as an operator would. Its way of learning host keys stays as it is shipped."""
    gpu_node = {"roles": ["gpu"], "gpu_model": "h100", "gpu_count": 8, "placement": ["rack1"]}
    machines = {"ctl": {"roles": ["controller", "login"]}, "gpu01": gpu_node}
    machines = {name: machine | {"address": cluster.address(name)} for name, machine in machines.items()}
    (project / "terraform.tfvars").write_text(f"machines = {json.dumps(machines)}\n")
    (project / "secrets.tf").write_text(SENSITIVE_OUTPUT)
    variables = cluster.lab_inventory()["vars"]
    del variables["ansible_ssh_common_args"]
    variables |= {
        "ansible_ssh_args": "-F /dev/null -o ControlMaster=auto -o ControlPersist=60s -o IdentitiesOnly=yes"
        f" -o UserKnownHostsFile={project}/known_hosts",
        "slurm_config_overrides": False,
        "nccl_install": False,
        "enroot_enabled": False,
    }
    path = project / "group_vars/all.yml"
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | variables))
    with (project / "terraform.yml").open("a") as file:
        file.write(f"cache: true\ncache_plugin: jsonfile\ncache_connection: {project}/cache\n")


def test_from_the_example_to_a_job(cluster):
    project = cluster.scratch / "training"
    printed = subprocess.check_output(["railyard", "init", project, "--from", "terraform"], text=True)
    init, apply, preflight, site = (shlex.split(line) for line in printed.splitlines()[1:])
    describe_the_lab(cluster, project)
    status, text = run(*preflight)
    assert status != 0
    assert "nothing is applied yet" in text

    must_run(*init)
    must_run(*apply, "-auto-approve")
    text = must_run(*site)
    assert "Test job: passed on gpu01 with 8 GPUs" in text
    assert cluster.host("ctl", "researcher").check_output("srun --gpus=8 hostname") == "gpu01"

    hosts = json.loads((project / "terraform.tfstate").read_text())["outputs"]["railyard"]["value"]["hosts"]
    for host in hosts.values():
        must_run("ssh-keygen", "-F", host["id"], "-f", project / "known_hosts")
    cached = "".join(path.read_text() for path in Path(project, "cache").iterdir())
    assert "rack1" in cached
    assert SECRET not in text + cached + must_run("ansible-inventory", "-i", project / "terraform.yml", "--list")
