"""AWS through the real boto3, Azure, xCAT, and the examples."""

import importlib

import pytest
import yaml
from builders import controller, host, memory, plan
from driving import ROOT, ansible, inventory, source
from loopback import Answer, Service, serving

from plugins.module_utils.errors import Refusal
from plugins.module_utils.providers import xcat
from plugins.module_utils.slurm import config
from railyard import cli

P5 = """<item><instanceType>p5.48xlarge</instanceType><gpuInfo><gpus>
<item><name>H100</name><count>8</count></item></gpus>
</gpuInfo><networkInfo><efaInfo><maximumEfaInterfaces>32</maximumEfaInterfaces></efaInfo></networkInfo></item>"""
PLACE = "<item><instanceId>{}</instanceId><networkNodeSet><item>top</item><item>leaf</item></networkNodeSet></item>"
STANZAS = """# <xCAT data object stanza file>
default-node:
    groups=all,gpu_nodes
gpu01:
    objtype=node
    ip=192.0.2.11
    switch = "leaf 1"
    bmcpassword=s3cr3t=:
default-node:
    groups=
ctl:
    objtype=node
slurm_controller:
    objtype=group
    members=ctl
"""


class Ec2(Service):
    PASSING = (Answer(503, "<Response><Errors><Error><Code>RequestLimitExceeded</Code></Error></Errors></Response>"),)

    def handle(self, request):
        form = {key: values[0] for key, values in request.form.items()}
        if form["Action"] == "DescribeInstanceTypes":
            return f"<Response><instanceTypeSet>{P5}</instanceTypeSet></Response>"
        ids = [value for key, value in form.items() if key.startswith("InstanceId.")]
        assert len(ids) <= 100
        assert "MaxResults" not in form
        if "NextToken" not in form:
            return "<Response><instanceSet/><nextToken>past-an-empty-page</nextToken></Response>"
        return f"<Response><instanceSet>{''.join(map(PLACE.format, ids))}</instanceSet></Response>"


def stock_inventory(tmp_path, hosts):
    (tmp_path / "stock.yml").write_text(yaml.safe_dump({"all": {"hosts": hosts}}))
    return tmp_path / "stock.yml"


def test_aws(tmp_path):
    common = {
        "instance_type": "p5.48xlarge",
        "placement": {"region": "us-east-1"},
        "ec2_tags": {"railyard_role": "gpu"},
    }
    hosts = {
        f"gpu{n}": common | {"instance_id": f"i-{n}", "network_interfaces": [{"interface_type": "efa"}]}
        for n in range(101)
    }
    hosts["gpu7"]["instance_lifecycle"] = "spot"
    keys = {"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "s3cr3t", "AWS_EC2_METADATA_DISABLED": "true"}
    keys |= dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"), "/dev/null")
    with serving(Ec2()) as ec2:
        ec2.misbehave()
        groups, found = inventory(
            stock_inventory(tmp_path, hosts), source(tmp_path, "cloud_facts", aws_url=ec2.url), **keys
        )
    assert (len(groups["gpu_nodes"]), groups["spot_nodes"]) == (101, ["gpu7"])
    wanted = {
        "railyard_gpu_model": "h100",
        "railyard_gpu_count": 8,
        "railyard_placement": ["leaf", "top"],
        "aws_efa_attached": 1,
        "aws_efa_possible": 32,
    }
    assert all(wanted.items() <= variables.items() for variables in found.values())
    assert ec2.injected >= {503, "lost", "failed"}


def test_azure(tmp_path):
    node = {
        "virtual_machine_size": "Standard_ND96isr_H100_v5",
        "vmss": {"name": "set"},
        "tags": {"railyard_role": "gpu", "railyard_spot": "true"},
    }
    facts = source(tmp_path, "cloud_facts")
    groups, found = inventory(stock_inventory(tmp_path, {"gpu1": node}), facts)
    assert groups["gpu_nodes"] == groups["spot_nodes"] == ["gpu1"]
    assert (found["gpu1"]["railyard_gpu_count"], found["gpu1"]["railyard_placement"]) == (8, ["set"])
    assert "sorts after" in " ".join(ansible("ansible-inventory", "-i", facts, "--list", ok=False).stderr.split())


def rendered(*nodes):
    result = plan([controller(), *nodes])
    return config.render(memory(result).nodes, result["slurm"])


def test_spot_nodes_have_a_partition_of_their_own_and_places_reach_slurm():
    spot = host("cheap", 12, ["gpu_nodes", "spot_nodes"], railyard_placement=["leaf", "top"])
    files = rendered(host("gpu01", 11), spot)
    assert "PartitionName=gpu Nodes=gpu01 Default=YES" in files["slurm.conf"]
    assert "PartitionName=spot Nodes=cheap Default=NO" in files["slurm.conf"]
    assert "SwitchName=leaf Nodes=cheap" in files["topology.conf"]
    assert "PartitionName=spot Nodes=cheap Default=YES" in rendered(spot)["slurm.conf"]


def test_an_inventorys_count_of_gpus_is_a_floor():
    assert "7 of 8 GPUs" in plan([controller(), host("a", 11, gpus=7, railyard_gpu_count=8)])["skipped_hosts"]["a"]
    peers = [host("a", 11, gpus=7, railyard_gpu_count=7), host("b", 12)]
    assert "7 of 8 GPUs" in plan([controller(), *peers])["skipped_hosts"]["a"]


def test_xcat_from_lsdef_or_a_file(tmp_path):
    (tmp_path / "saved").write_bytes(STANZAS.replace("\n", "\r\n").encode("utf-8-sig"))
    (tmp_path / "lsdef").write_text(f'#!/bin/sh\n[ "$1 $2 $3 $4" = "-t node -z -i" ] && cat {tmp_path}/saved\n')
    (tmp_path / "lsdef").chmod(0o755)
    groups, hosts = from_file = inventory(source(tmp_path, "xcat", file="saved"))
    assert inventory(source(tmp_path, "xcat"), PATH=f"{tmp_path}:/usr/bin:/bin") == from_file
    assert (groups["gpu_nodes"], groups["slurm_controller"]) == (["gpu01"], ["ctl"])
    assert (hosts["gpu01"]["ansible_host"], hosts["gpu01"]["railyard_placement"]) == ("192.0.2.11", ["leaf_1"])
    assert "s3cr3t" not in repr(hosts)


@pytest.mark.parametrize("text", [STANZAS + "gpu02:\n", STANZAS + "ctl:\n objtype=node\n", "Object name: gpu01\n"])
def test_xcat_output_that_is_cut_off_or_of_another_kind_is_refused(text):
    with pytest.raises(Refusal):
        xcat.parse(text)


@pytest.mark.parametrize("name", ["maas", "together", "gcp", "tir", "aws", "azure", "xcat", "terraform"])
def test_the_examples_use_only_options_that_exist(name, tmp_path):
    """They are read, and never run."""
    assert cli.main(["init", str(tmp_path), "--from", name]) == 0
    variables = yaml.safe_load((tmp_path / "group_vars/all.yml").read_text())
    if options := variables.get(f"provision_{name}"):
        module = importlib.import_module(f"plugins.modules.{name}_{'machines' if name == 'maas' else 'cluster'}")
        assert options.keys() <= module.ARGUMENTS.keys()
    for path in tmp_path.glob("*.yml"):
        collection, _, plugin = yaml.safe_load(path.read_text())["plugin"].rpartition(".")
        assert path.name.endswith(f"{plugin}.yml")
        assert collection != "railyard.gpu" or (ROOT / f"plugins/inventory/{plugin}.py").exists()
