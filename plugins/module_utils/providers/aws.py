"""What amazon.aws.aws_ec2 leaves out: GPUs, EFA and the instance topology."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..errors import Refusal
from ..records import SPOT_NODES
from .hosts import SourceHost, groups_of_roles, source_host

IDS_PER_REQUEST = 100


def describe(known: Mapping[str, Mapping[str, Any]], options: Mapping[str, Any]) -> list[SourceHost]:
    by_region: dict[str, dict[str, dict[str, Any]]] = {}
    for name, variables in known.items():
        own = {key.removeprefix("ec2_"): value for key, value in variables.items()}
        if "instance_id" in own and "instance_type" in own:
            by_region.setdefault(own["placement"]["region"], {})[name] = own
    if not by_region:
        return []
    try:
        import boto3
        from botocore.config import Config
        from botocore.exceptions import BotoCoreError, ClientError
        from botocore.parsers import ResponseParserError
    except ImportError:
        raise Refusal("AWS hosts need boto3. Install it beside Ansible: pip install boto3") from None
    hosts = []
    try:
        for region, instances in by_region.items():
            settings = {
                "endpoint_url": options["aws_url"],
                "verify": options["ca_path"] or True,
                "config": Config(retries={"mode": "standard", "max_attempts": 6}, user_agent_extra="railyard"),
            }
            hosts += _describe_region(
                boto3.Session(profile_name=options["aws_profile"]).client("ec2", region, **settings), instances
            )
    except (BotoCoreError, ClientError, ResponseParserError) as error:
        raise Refusal(f"AWS could not be asked: {error}") from None
    return hosts


def _describe_region(ec2: Any, instances: dict[str, dict[str, Any]]) -> list[SourceHost]:
    def ask(operation: str, key: str, values: set[str], result: str) -> list[dict[str, Any]]:
        batches = (sorted(values)[start : start + IDS_PER_REQUEST] for start in range(0, len(values), IDS_PER_REQUEST))
        pages = (page for batch in batches for page in ec2.get_paginator(operation).paginate(**{key: batch}))
        return [item for page in pages for item in page.get(result, [])]

    names = {instance["instance_type"] for instance in instances.values()}
    types = {
        row["InstanceType"]: row for row in ask("describe_instance_types", "InstanceTypes", names, "InstanceTypes")
    }
    if missing := names - types.keys():
        raise Refusal(f"AWS did not describe {', '.join(sorted(missing))}. Run this again.")
    with_gpus = {each["instance_id"] for each in instances.values() if "GpuInfo" in types[each["instance_type"]]}
    topology = {
        row["InstanceId"]: row.get("NetworkNodes", [])
        for row in ask("describe_instance_topology", "InstanceIds", with_gpus, "Instances")
    }
    return [
        _host(name, each, types[each["instance_type"]], topology.get(each["instance_id"], []))
        for name, each in instances.items()
    ]


def _host(name: str, instance: dict[str, Any], kind: dict[str, Any], network_nodes: list[str]) -> SourceHost:
    gpus = kind.get("GpuInfo", {}).get("Gpus", [])
    return source_host(
        name,
        groups_of_roles(instance.get("tags", {}).get("railyard_role", ""))
        + [SPOT_NODES] * (instance.get("instance_lifecycle") == "spot"),
        gpu_model=gpus[0]["Name"].lower() if gpus else None,
        gpu_count=sum(gpu["Count"] for gpu in gpus),
        placement=reversed(network_nodes),
        aws_efa_attached=sum(
            each.get("interface_type", "").startswith("efa") for each in instance.get("network_interfaces", [])
        ),
        aws_efa_possible=kind.get("NetworkInfo", {}).get("EfaInfo", {}).get("MaximumEfaInterfaces", 0),
    )
