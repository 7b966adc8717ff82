"""AWS through the real boto3, Azure and xCAT."""

import pytest
import yaml
from builders import controller, host, memory, plan
from driving import ansible, inventory, source
from loopback import Answer, Service, serving

from plugins.module_utils.errors import Refusal
from plugins.module_utils.providers import aws, azure, xcat
from plugins.module_utils.slurm import config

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
    rack=r1
    nodetype=mp,osi
    bmcpassword=s3cr3t=:
leaf1:
    objtype=node
    nodetype=switch
pdu1:
    objtype=node
    mgt=pdu
gpu01-bmc:
    objtype=node
    nodetype=mp
    hwtype=bmc
default-node:
    groups=
ctl:
    objtype=node
slurm_controller:
    objtype=group
    members=ctl
"""


DENIED = Answer(403, "<Response><Errors><Error><Code>UnauthorizedOperation</Code></Error></Errors></Response>")
AWS_ENVIRONMENT = {
    "AWS_ACCESS_KEY_ID": "a",
    "AWS_SECRET_ACCESS_KEY": "s3cr3t",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": "/dev/null",
    "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
}


class Ec2(Service):
    PASSING = (Answer(503, "<Response><Errors><Error><Code>RequestLimitExceeded</Code></Error></Errors></Response>"),)

    def __init__(self):
        super().__init__()
        self.region, self.denied, self.name_tags = "us-east-1", set(), {}

    def handle(self, request):
        assert f"/{self.region}/ec2/aws4_request" in request.headers["Authorization"]
        form = {key: values[0] for key, values in request.form.items()}
        if form["Action"] in self.denied:
            raise DENIED
        if form["Action"] == "DescribeInstanceTypes":
            return f"<Response><instanceTypeSet>{P5}</instanceTypeSet></Response>"
        if form["Action"] == "DescribeInstances":
            tag = "<tagSet><item><key>Name</key><value>{}</value></item></tagSet>"
            items = "".join(
                f"<item><instanceId>{number}</instanceId>{tag.format(name) if name else ''}</item>"
                for number, name in self.name_tags.items()
            )
            reservation = f"<item><instancesSet>{items}</instancesSet></item>"
            return f"<Response><reservationSet>{reservation}</reservationSet></Response>"
        ids = [value for key, value in form.items() if key.startswith("InstanceId.")]
        assert len(ids) <= 100
        assert "MaxResults" not in form
        if "NextToken" not in form:
            return "<Response><instanceSet/><nextToken>past-an-empty-page</nextToken></Response>"
        return f"<Response><instanceSet>{''.join(map(PLACE.format, ids))}</instanceSet></Response>"


@pytest.fixture
def ec2(monkeypatch):
    for name, value in AWS_ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    with serving(Ec2()) as service:
        yield service


def aws_host(number, zone="us-east-1a", **tags):
    """As amazon.aws.aws_ec2 describes it, which makes the region by cutting off the zone's last letter."""
    return {
        "instance_id": f"i-{number}",
        "instance_type": "p5.48xlarge",
        "placement": {"availability_zone": zone, "region": zone[:-1]},
        "network_interfaces": [{"interface_type": "efa"}],
        "ec2_tags": {"railyard_cluster": "training", "railyard_role": "gpu", **tags},
    }


def describe_aws(ec2, **hosts):
    return aws.describe(hosts, {"aws_url": ec2.url, "aws_profile": None, "ca_path": None})


def stock_inventory(tmp_path, hosts):
    (tmp_path / "stock.yml").write_text(yaml.safe_dump({"all": {"hosts": hosts}}))
    return tmp_path / "stock.yml"


def test_aws(ec2, tmp_path):
    hosts = {f"gpu{number}": aws_host(number) for number in range(101)}
    hosts["gpu7"]["instance_lifecycle"] = "spot"
    ec2.misbehave()
    facts = source(tmp_path, "cloud_facts", aws_url=ec2.url)
    groups, found = inventory(stock_inventory(tmp_path, hosts), facts, **AWS_ENVIRONMENT)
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


@pytest.mark.parametrize(
    ("zone", "region"),
    [
        ("us-west-2-lax-1a", "us-west-2"),
        ("us-east-1-wl1-bos-wlz-1", "us-east-1"),
        ("us-gov-west-1a", "us-gov-west-1"),
    ],
)
def test_aws_is_asked_in_the_zones_parent_region(ec2, zone, region):
    ec2.region = region
    assert describe_aws(ec2, a=aws_host(1, zone)).hosts[0]["variables"]["railyard_gpu_count"] == 8


def test_aws_topology_is_optional_and_the_instance_types_are_not(ec2):
    ec2.denied = {"DescribeInstanceTopology"}
    (found,), (warning,) = describe_aws(ec2, a=aws_host(1))
    assert (found["variables"]["railyard_gpu_count"], found["variables"]["railyard_placement"]) == (8, [])
    assert "ec2:DescribeInstanceTopology" in warning
    ec2.denied = {"DescribeInstanceTypes"}
    with pytest.raises(Refusal, match="DescribeInstanceTypes"):
        describe_aws(ec2, a=aws_host(1))


def test_aws_instances_that_their_name_tag_hides_are_named(ec2):
    ec2.name_tags = {"i-1": "gpu", "i-2": None, "i-3": "left-out-on-purpose"}
    assert "i-2 has no Name" in describe_aws(ec2, gpu=aws_host(1, Name="gpu")).warnings[0]
    ec2.name_tags["i-4"] = "gpu"
    with pytest.raises(Refusal, match=r"Name of i-4.*private-dns-name"):
        describe_aws(ec2, gpu=aws_host(1, Name="gpu"))
    assert describe_aws(ec2, other=aws_host(1, Name="gpu")).warnings == []


def azure_host(scale_set=None, group="training", **tags):
    """As azure_rm describes it. `vmss` is empty for a member of a Flexible scale set."""
    return {
        "virtual_machine_size": "Standard_ND96isr_H100_v5",
        "resource_group": group,
        "vmss": {"name": scale_set} if scale_set else {},
        "tags": {"railyard_role": "gpu", **tags},
    }


def test_azure_fabrics_stay_apart():
    hosts, warnings = azure.describe(
        {
            "a": azure_host("set"),
            "b": azure_host("set", "other"),
            "c": azure_host(railyard_placement="flexible 1, hall"),
            "d": azure_host(),
            "e": azure_host(Railyard_Placement="flexible_2"),
        }
    )
    places = [each["variables"]["railyard_placement"] for each in hosts]
    assert places == [["training-set"], ["other-set"], ["flexible_1", "hall"], [], ["flexible_2"]]
    assert len(warnings) == 1
    assert "scale set of d." in warnings[0]


def test_a_misspelt_role_tag_names_its_host(ec2):
    with pytest.raises(Refusal, match="railyard_role of a, 'gpus'"):
        azure.describe({"a": azure_host(railyard_role="gpus")})
    with pytest.raises(Refusal, match="railyard_role of a, 'gpus'"):
        describe_aws(ec2, a=aws_host(1, railyard_role="gpus"))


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
    assert (hosts["gpu01"]["ansible_host"], hosts["gpu01"]["railyard_placement"]) == ("192.0.2.11", ["r1"])
    assert "s3cr3t" not in repr(hosts)
    _, hosts = inventory(source(tmp_path, "xcat", file="saved", placement=["switch", "rack"]))
    assert hosts["gpu01"]["railyard_placement"] == ["leaf_1", "r1"]


@pytest.mark.parametrize("text", [STANZAS + "gpu02:\n", STANZAS + "ctl:\n objtype=node\n", "Object name: gpu01\n"])
def test_xcat_output_that_is_cut_off_or_of_another_kind_is_refused(text):
    with pytest.raises(Refusal):
        xcat.parse(text)
