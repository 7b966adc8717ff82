"""What amazon.aws.aws_ec2 leaves out: GPUs, EFA and the instance topology."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import Any

from ..errors import Refusal, some_of
from ..records import SPOT_NODES
from .hosts import Listing, SourceHost, groups_of_role_tag, source_host
from .http import USER_AGENT

IDS_PER_REQUEST = 100
# The codes with which EC2 says that the caller lacks a right, or that the region lacks the operation.
UNAVAILABLE = ("UnauthorizedOperation", "AccessDenied", "UnsupportedOperation", "InvalidAction")
Record = dict[str, Any]


def describe(known: Mapping[str, Mapping[str, Any]], options: Mapping[str, Any]) -> Listing:
    """`known` holds the variables of all hosts read so far. Those from elsewhere are passed over."""
    by_region: dict[str, dict[str, Record]] = {}
    for name, variables in known.items():
        instance = {key.removeprefix("ec2_"): value for key, value in variables.items()}
        if "instance_id" in instance and "instance_type" in instance:
            by_region.setdefault(_parent_region(instance["placement"]["region"]), {})[name] = instance
    listing = Listing([], [])
    if not by_region:
        return listing
    try:
        import boto3
        from botocore.config import Config
        from botocore.exceptions import BotoCoreError, ClientError
        from botocore.parsers import ResponseParserError
    except ImportError:
        raise Refusal("AWS hosts need boto3. Install it beside Ansible: pip install boto3") from None
    settings = {
        "endpoint_url": options["aws_url"],
        "verify": options["ca_path"] or True,
        "config": Config(retries={"mode": "standard", "max_attempts": 6}, user_agent_extra=USER_AGENT.split()[0]),
    }
    try:
        session = boto3.Session(profile_name=options["aws_profile"])
        for name, instances in by_region.items():
            region = _Region(session.client("ec2", name, **settings), listing.warnings)
            region.check_for_hidden(instances)
            listing.hosts.extend(region.hosts(instances))
    except (BotoCoreError, ClientError, ResponseParserError) as error:
        raise Refusal(f"AWS could not be asked: {error}") from None
    return listing


def _parent_region(region: str) -> str:
    """aws_ec2 cuts the zone's last letter off. For a Local Zone that gives us-west-2-lax-1, which is no region."""
    match = re.match(r"[a-z-]+-\d+", region)
    return match[0] if match else region


class _Region:
    def __init__(self, ec2: Any, warnings: list[str]) -> None:
        self._ec2, self._warnings = ec2, warnings

    def hosts(self, instances: dict[str, Record]) -> list[SourceHost]:
        names = {instance["instance_type"] for instance in instances.values()}
        types = {
            row["InstanceType"]: row
            for batch in _batches(names)
            for row in self._ask("describe_instance_types", "InstanceTypes", InstanceTypes=batch)
        }
        if missing := names - types.keys():
            raise Refusal(f"AWS did not describe {', '.join(sorted(missing))}. Run this again.")
        with_gpus = {each["instance_id"] for each in instances.values() if "GpuInfo" in types[each["instance_type"]]}
        topology = self._topology(with_gpus)
        return [
            _host(name, each, types[each["instance_type"]], topology.get(each["instance_id"], []))
            for name, each in instances.items()
        ]

    def check_for_hidden(self, instances: dict[str, Record]) -> None:
        """With `hostnames: [tag:Name]`, aws_ec2 merges instances of one name, and drops those with none."""
        named = {name: each["tags"] for name, each in instances.items() if each.get("tags", {}).get("Name") == name}
        if not named:
            return
        filters = [{"Name": "instance-state-name", "Values": ["running"]}]
        clusters = {tags.get("railyard_cluster", "") for tags in named.values()}
        if "" in clusters:
            # Without that tag, nothing says which other instances are meant to be in the cluster.
            return
        filters.append({"Name": "tag:railyard_cluster", "Values": sorted(clusters)})
        try:
            reservations = self._ask("describe_instances", "Reservations", Filters=filters)
        except self._ec2.exceptions.ClientError as error:
            self._warn_if_unavailable(error, "instances that share a Name go unnoticed")
            return
        listed = {each["instance_id"] for each in instances.values()}
        name_of_hidden = {
            each["InstanceId"]: next((tag["Value"] for tag in each.get("Tags", []) if tag["Key"] == "Name"), None)
            for reservation in reservations
            for each in reservation["Instances"]
            if each["InstanceId"] not in listed
        }
        fix = "Give each instance a Name of its own, or set `hostnames: [private-dns-name]` for a new cluster."
        if merged := sorted(key for key, name in name_of_hidden.items() if name in named):
            raise Refusal(f"Another instance has the Name of {some_of(merged)}, so they became one host. {fix}")
        if nameless := sorted(key for key, name in name_of_hidden.items() if not name):
            self._warnings.append(f"{some_of(nameless)} has no Name, and is missing from the inventory. {fix}")

    def _topology(self, instance_ids: set[str]) -> dict[str, list[str]]:
        """Each instance's network nodes, from the top down."""
        try:
            return {
                row["InstanceId"]: row.get("NetworkNodes", [])
                for batch in _batches(instance_ids)
                for row in self._ask("describe_instance_topology", "Instances", InstanceIds=batch)
            }
        except self._ec2.exceptions.ClientError as error:
            self._warn_if_unavailable(error, "Slurm will not know which nodes are near each other")
            return {}

    def _warn_if_unavailable(self, error: Any, consequence: str) -> None:
        """Any other failure may pass, and must not change the cluster's topology for one run."""
        code = error.response.get("Error", {}).get("Code")
        if code not in UNAVAILABLE:
            raise error
        region = self._ec2.meta.region_name
        self._warnings.append(f"AWS refused ec2:{error.operation_name} in {region} ({code}), so {consequence}.")

    def _ask(self, operation: str, key: str, **parameters: Any) -> list[Record]:
        pages = self._ec2.get_paginator(operation).paginate(**parameters)
        return [item for page in pages for item in page.get(key, [])]


def _batches(values: Collection[str]) -> list[list[str]]:
    ordered = sorted(values)
    return [ordered[start : start + IDS_PER_REQUEST] for start in range(0, len(ordered), IDS_PER_REQUEST)]


def _host(name: str, instance: Record, instance_type: Record, network_nodes: list[str]) -> SourceHost:
    gpus = instance_type.get("GpuInfo", {}).get("Gpus", [])
    groups = groups_of_role_tag(name, instance.get("tags", {}))
    if instance.get("instance_lifecycle") == "spot":
        groups.append(SPOT_NODES)
    interfaces = instance.get("network_interfaces", [])
    return source_host(
        name,
        groups,
        gpu_model=gpus[0]["Name"].lower() if gpus else None,
        gpu_count=sum(gpu["Count"] for gpu in gpus),
        placement=reversed(network_nodes),
        aws_efa_attached=sum(each.get("interface_type", "").startswith("efa") for each in interfaces),
        aws_efa_possible=instance_type.get("NetworkInfo", {}).get("EfaInfo", {}).get("MaximumEfaInterfaces", 0),
    )
