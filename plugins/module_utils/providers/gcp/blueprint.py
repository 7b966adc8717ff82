"""The resources of an A3 Mega cluster, as request bodies. Pure."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from ...errors import Refusal
from ..hosts import owned_name
from .client import CLUSTER_LABEL, ROLE_LABEL, Record
from .login import wanted_keys

MACHINE_TYPE, GPUS_PER_NODE, GPU_NETWORKS = "a3-megagpu-8g", 8, 8
SYSTEM_RANGE, IAP_RANGE = "172.16.0.0/16", "35.235.240.0/20"
MAX_NODES_IN_POLICY = 1500
SYSTEM_MTU, GPU_MTU = 8244, 8896


class Resource(NamedTuple):
    collection: str
    body: Record
    billed: str = ""

    @property
    def path(self) -> str:
        return f"{self.collection}/{self.body['name']}"


class Blueprint:
    def __init__(self, options: Mapping[str, Any]) -> None:
        self.options, self.cluster, self.zone = options, options["cluster"], options["zone"] or ""
        if not re.fullmatch(r"[a-z]([a-z0-9-]{0,28}[a-z0-9])?", self.cluster):
            raise Refusal(
                f"On Google, {self.cluster!r} cannot be a name. Use up to 30 lower-case letters, digits and hyphens."
            )
        if not re.fullmatch(r"[a-z]+-[a-z]+\d+-[a-z]", self.zone):
            raise Refusal(f"{self.zone!r} is no zone. Set `zone`, such as us-east4-b.")
        self.region, self.prefix = self.zone.rpartition("-")[0], owned_name(self.cluster)
        self.mark = f"Made by Railyard for the cluster {self.cluster}."
        self.networks = [
            options["network"] or f"{self.prefix}-system",
            *(f"{self.prefix}-gpu{n}" for n in range(GPU_NETWORKS)),
        ]
        self.subnetworks = [options["subnetwork"] or self.networks[0], *self.networks[1:]]
        self.policies = f"regions/{self.region}/resourcePolicies"
        self.filestore = f"locations/{self.zone}/instances/{self.prefix}"

    def network_stages(self) -> list[list[Resource]]:
        """The networks, then their subnets and firewall rules, then the router. Each needs the stage before it."""
        networks, inner = [], []
        for index, name in enumerate(self.networks):
            network, cidr = f"global/networks/{name}", f"10.0.{(index - 1) * 16}.0/20" if index else SYSTEM_RANGE
            networks.append(
                self._own("global/networks", name, autoCreateSubnetworks=False, mtu=GPU_MTU if index else SYSTEM_MTU)
            )
            # A source tag matches only an instance's first interface, which is on the system network.
            sources = {"sourceRanges": [cidr]} if index else {"sourceTags": [self.prefix]}
            inner += [
                self._own(
                    f"regions/{self.region}/subnetworks",
                    self.subnetworks[index],
                    network=network,
                    ipCidrRange=cidr,
                    privateIpGoogleAccess=True,
                ),
                self._own(
                    "global/firewalls",
                    f"{self.prefix}-inside{index}",
                    network=network,
                    targetTags=[self.prefix],
                    allowed=[{"IPProtocol": "all"}],
                    **sources,
                ),
            ]
        system = f"global/networks/{self.networks[0]}"
        ssh = [{"IPProtocol": "tcp", "ports": ["22"]}]
        inner.append(
            self._own(
                "global/firewalls",
                f"{self.prefix}-iap",
                network=system,
                sourceRanges=[IAP_RANGE],
                targetTags=[self.prefix],
                allowed=ssh,
            )
        )
        # No instance has a public address. A network of the operator's own has its own way out.
        nat = {
            "name": self.prefix,
            "natIpAllocateOption": "AUTO_ONLY",
            "sourceSubnetworkIpRangesToNat": "ALL_SUBNETWORKS_ALL_IP_RANGES",
        }
        router = self._own(f"regions/{self.region}/routers", self.prefix, network=system, nats=[nat])
        return [networks, inner, [router._replace(billed="Cloud NAT")]]

    def placement_policy(self, node_set: Mapping[str, Any]) -> Resource:
        """With no maximum distance, Google puts the nodes as close as it can, and refuses none for being far."""
        name = f"{self.prefix}-{node_set['name']}"
        return self._own(self.policies, name, groupPlacementPolicy={"collocation": "COLLOCATED"})

    def link(self, resource: Resource) -> str:
        return f"projects/{self.options['project']}/{resource.path}"

    def reservation(self, node_set: Mapping[str, Any], policy: Resource | None = None) -> Resource:
        specific = {"count": str(node_set["count"]), "instanceProperties": {"machineType": MACHINE_TYPE}}
        resource = self._own(
            f"zones/{self.zone}/reservations",
            node_set["reservation"],
            specificReservationRequired=True,
            specificReservation=specific,
        )
        if policy:
            resource.body["resourcePolicies"] = {"placement": self.link(policy)}
        return resource._replace(billed=f"{node_set['count']} x {MACHINE_TYPE} until it is deleted, used or not")

    def controller(self) -> Resource:
        return self._instance(f"{self.cluster}-ctl", self.options["controller_type"], "controller", networks=1)

    def nodes(self, node_set: Mapping[str, Any], reservation: Record | None, policy: Resource | None) -> list[Resource]:
        scheduling = {"onHostMaintenance": "TERMINATE"}
        extra: Record = {"scheduling": scheduling}
        if node_set["maintenance_interval"]:
            scheduling["maintenanceInterval"] = node_set["maintenance_interval"]
        if node_set["spot"]:
            scheduling |= {"provisioningModel": "SPOT", "instanceTerminationAction": "STOP"}
        if node_set["reservation"]:
            key = "compute.googleapis.com/reservation-name"
            extra["reservationAffinity"] = {
                "consumeReservationType": "SPECIFIC_RESERVATION",
                "key": key,
                "values": [node_set["reservation"]],
            }
        if reservation and (
            reservation.get("deploymentType") == "DENSE" or reservation.get("reservationMode") == "CALENDAR"
        ):
            scheduling["provisioningModel"] = "RESERVATION_BOUND"
        if reservation and reservation.get("resourcePolicies"):
            extra["resourcePolicies"] = sorted(reservation["resourcePolicies"].values())
        elif policy:
            extra["resourcePolicies"] = [self.link(policy)]
        return [self._instance(name, MACHINE_TYPE, "gpu", 1 + GPU_NETWORKS, **extra) for name in self.names(node_set)]

    def names(self, node_set: Mapping[str, Any]) -> list[str]:
        return [f"{self.cluster}-{node_set['name']}-{number:03}" for number in range(1, node_set["count"] + 1)]

    def filestore_body(self) -> Record:
        return {
            "description": self.mark,
            "tier": "ZONAL",
            "fileShares": [{"name": "shared", "capacityGb": str(self.options["filestore_gb"])}],
            "networks": [{"network": self.networks[0], "modes": ["MODE_IPV4"]}],
            "deletionProtectionEnabled": True,
            "deletionProtectionReason": self.mark,
        }

    def _instance(self, name: str, machine_type: str, role: str, networks: int, **extra: Any) -> Resource:
        options = self.options
        disk = {
            "sourceImage": options["image"],
            "diskSizeGb": str(options["disk_gb"] or 200),
            "diskType": f"zones/{self.zone}/diskTypes/pd-ssd",
        }
        metadata = []
        if keys := wanted_keys(options):
            metadata.append({"key": "ssh-keys", "value": "\n".join(keys)})
        if options["os_login"] is not None:
            metadata.append({"key": "enable-oslogin", "value": "TRUE" if options["os_login"] else "FALSE"})
        resource = self._own(
            f"zones/{self.zone}/instances",
            name,
            machineType=f"zones/{self.zone}/machineTypes/{machine_type}",
            labels={CLUSTER_LABEL: self.cluster, ROLE_LABEL: role},
            tags={"items": [self.prefix]},
            disks=[{"boot": True, "autoDelete": True, "initializeParams": disk}],
            networkInterfaces=[
                {"nicType": "GVNIC", "subnetwork": f"regions/{self.region}/subnetworks/{subnet}"}
                for subnet in self.subnetworks[:networks]
            ],
            metadata={"items": metadata},
            # Google's package and image registries want an identity, though no rights.
            serviceAccounts=[
                {
                    "email": options["service_account"],
                    "scopes": ["https://www.googleapis.com/auth/devstorage.read_only"],
                }
            ],
            **extra,
        )
        return resource._replace(billed=f"one {machine_type} by the second, and its disk")

    def _own(self, collection: str, name: str, **fields: Any) -> Resource:
        return Resource(collection, {"name": name, "description": self.mark, **fields})
