"""Creating, resizing and deleting an A3 Mega cluster."""

from __future__ import annotations

import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...errors import Refusal, some_of
from ...module import Changes
from ..http import Rejected
from . import checks, filestore, login
from .blueprint import MACHINE_TYPE, MAX_NODES_IN_POLICY, Blueprint, Resource
from .client import Google, Record, last_part, metadata_of

CONCURRENCY = 32


class _Write(NamedTuple):
    method: str
    path: str
    body: Record | None
    # The resource that the change is reported under.
    subject: Resource


@dataclass
class _Plan:
    instances: list[Resource]
    new_policies: list[Resource] = field(default_factory=list)
    new_reservations: list[Resource] = field(default_factory=list)
    # The node sets whose reservation is too small.
    growing: list[Record] = field(default_factory=list)


class Lifecycle:
    def __init__(self, options: Mapping[str, Any], changes: Changes, check_mode: bool) -> None:
        self.options, self.changes, self.check_mode = options, changes, check_mode
        self.google, self.blueprint = Google(options), Blueprint(options)

    def present(self) -> dict[str, Any]:
        blueprint = self.blueprint
        checks.check_node_sets(self.options["node_sets"])
        existing = {instance["name"]: instance for instance in self.google.instances(blueprint.cluster)}
        plan = self._plan(existing)
        missing = [instance for instance in plan.instances if instance.body["name"] not in existing]
        wanted_names = {instance.body["name"] for instance in plan.instances}
        ours = {name: instance for name, instance in sorted(existing.items()) if self._is_ours(instance)}
        surplus = [name for name in ours if name not in wanted_names]
        if surplus and not self.options["allow_shrink"]:
            raise Refusal(
                f"This would delete {some_of(surplus)}. Drain them and wait for their jobs, then set allow_shrink."
            )
        notices = self._check_before_creating() if missing else []

        self._delete([_path(existing[name]) for name in surplus])
        self._add_keys([instance for name, instance in ours.items() if name in wanted_names])
        self._create_networks()
        self._create(plan.new_policies)
        self._create(plan.new_reservations)
        for node_set in plan.growing:
            self._grow(node_set)
        source = filestore.ensure(blueprint, self.changes, self.check_mode) if self.options["filestore_gb"] else None
        self._create(missing)
        if source:
            notices.append(f"The Filestore's source for storage_mounts is {source}.")
        return {"notices": notices, "filestore": source}

    def absent(self) -> dict[str, Any]:
        blueprint, options = self.blueprint, self.options
        instances = self.google.instances(blueprint.cluster)
        foreign = [instance for instance in instances if not self._is_ours(instance)]
        reservations = list(filter(self._is_ours, self.google.all_of(f"zones/{blueprint.zone}/reservations")))
        policies = list(filter(self._is_ours, self.google.all_of(blueprint.policies)))
        share = self._find_filestore()

        self._delete([_path(instance) for instance in instances if self._is_ours(instance)])
        kept = [f"the instance {each['name']}, which Railyard did not make" for each in foreign]
        policies_in_use = [link for instance in foreign for link in instance.get("resourcePolicies", [])]
        if options["delete_reservations"]:
            self._delete([_path(reservation) for reservation in reservations])
        else:
            kept += [f"the reservation {each['name']} ({_size(each)} x {MACHINE_TYPE})" for each in reservations]
            policies_in_use += [link for each in reservations for link in each.get("resourcePolicies", {}).values()]
        self._delete([_path(each) for each in policies if each["name"] not in map(last_part, policies_in_use)])
        if share and options["delete_volumes"]:
            filestore.remove(blueprint, share, self.changes, self.check_mode)
        elif share:
            kept.append(f"the Filestore {blueprint.prefix} ({share['fileShares'][0]['capacityGb']} GiB)")
        if not foreign:
            self._delete_networks(keep_system_network=bool(share) and not options["delete_volumes"])
        return {"kept": kept}

    def _plan(self, existing: Mapping[str, Record]) -> _Plan:
        blueprint = self.blueprint
        plan = _Plan([blueprint.controller()])
        for node_set in self.options["node_sets"]:
            reservation = self._find_reservation(node_set["reservation"]) if node_set["reservation"] else None
            names = blueprint.names(node_set)
            new_nodes = sum(name not in existing for name in names)
            policy = self._choose_policy(node_set, reservation, [existing[name] for name in names if name in existing])
            if policy and new_nodes and not self.google.find(policy.path):
                plan.new_policies.append(policy)
            plan.instances += blueprint.nodes(node_set, reservation, policy)
            may_grow = node_set["create_reservation"] and self._is_ours(reservation)
            if node_set["create_reservation"] and reservation is None:
                plan.new_reservations.append(blueprint.reservation(node_set, policy if new_nodes else None))
            elif may_grow and _size(reservation) < node_set["count"]:
                plan.growing.append(node_set)
            elif node_set["reservation"]:
                checks.check_reservation(node_set, reservation, new_nodes)
        return plan

    def _choose_policy(self, node_set: Record, reservation: Record | None, nodes: list[Record]) -> Resource | None:
        """The node set's own placement policy, if it is to have one. `nodes` are those that exist."""
        # Instances must match their reservation's policy, or its lack of one. Only a dense reservation allows another.
        if reservation and (reservation.get("resourcePolicies") or reservation.get("deploymentType") != "DENSE"):
            return None
        # A policy for the new nodes alone would not bring them near the older ones.
        if not node_set["compact_placement"] or (nodes and not any(node.get("resourcePolicies") for node in nodes)):
            return None
        if node_set["count"] > MAX_NODES_IN_POLICY:
            raise Refusal(
                f"A placement policy holds up to {MAX_NODES_IN_POLICY} nodes. "
                f"Split the node set {node_set['name']}, or set its compact_placement to false."
            )
        return self.blueprint.placement_policy(node_set)

    def _check_before_creating(self) -> list[str]:
        """Return notices."""
        checks.check_machine_types(self.google, self.blueprint)
        checks.check_image(self.options)
        notices = checks.check_quota(self.blueprint)
        return notices + login.check(self.options) if self.options["check_login"] else notices

    def _is_ours(self, resource: Record | None) -> bool:
        return bool(resource and resource.get("description") == self.blueprint.mark)

    def _find_reservation(self, name: str) -> Record | None:
        """`name` can also be projects/OWNER/reservations/NAME, and can have a block after it."""
        parts = name.split("/")
        project, name = (
            (parts[1], parts[3]) if parts[0] == "projects" and len(parts) > 3 else (self.options["project"], parts[0])
        )
        # Only the beta API says whether it is a calendar reservation.
        beta = Google({**self.options, "project": project}, "beta")
        return beta.find(f"zones/{self.blueprint.zone}/reservations/{name}")

    def _find_filestore(self) -> Record | None:
        try:
            found = Google(self.options, "file").find(self.blueprint.filestore)
        except Rejected as error:
            if "SERVICE_DISABLED" not in str(error):
                raise
            return None
        return found if self._is_ours(found) else None

    def _create_networks(self) -> None:
        networks, inner, routers = self.blueprint.network_stages()
        system = self.google.find(networks[0].path)
        # A network of the operator's own gets no router.
        for stage in (networks, inner, routers if system is None or self._is_ours(system) else []):
            found = [(resource, self.google.find(resource.path)) for resource in stage]
            self._create([resource for resource, record in found if record is None])
            # Version 0.1.0 made the GPU networks' rules with a source tag alone.
            outdated = [
                _Write("PATCH", resource.path, {"sourceRanges": resource.body["sourceRanges"]}, resource)
                for resource, record in found
                if record and self._is_ours(record) and "sourceRanges" in resource.body.keys() - record.keys()
            ]
            self._write("add the source range to", outdated)

    def _delete_networks(self, keep_system_network: bool) -> None:
        kept = f"global/networks/{self.blueprint.networks[0]}" if keep_system_network else None
        for stage in reversed(self.blueprint.network_stages()):
            paths = [resource.path for resource in stage if resource.path != kept]
            self._delete([path for path in paths if self._is_ours(self.google.find(path))])

    def _add_keys(self, instances: list[Record]) -> None:
        """Add those of ssh_keys that an instance lacks. Its other keys and metadata stay."""
        keys, writes = login.wanted_keys(self.options), []
        for instance in instances:
            metadata = metadata_of(instance["metadata"])
            present = metadata.get("ssh-keys", "").splitlines()
            if lacking := [key for key in keys if key not in map(str.strip, present)]:
                metadata["ssh-keys"] = "\n".join(present + lacking)
                # With the fingerprint, Google refuses the write if somebody else has changed the metadata since.
                body = {
                    "fingerprint": instance["metadata"]["fingerprint"],
                    "items": [{"key": key, "value": value} for key, value in metadata.items()],
                }
                writes.append(_Write("POST", f"{_path(instance)}/setMetadata", body, _at(_path(instance))))
        self._write("add SSH keys to", writes)

    def _grow(self, node_set: Mapping[str, Any]) -> None:
        resource = self.blueprint.reservation(node_set)
        body = {"specificSkuCount": str(node_set["count"])}
        self._write("grow", [_Write("POST", f"{resource.path}/resize", body, resource)])

    def _create(self, resources: list[Resource]) -> None:
        self._write("create", [_Write("POST", each.collection, each.body, each) for each in resources])

    def _delete(self, paths: list[str]) -> None:
        self._write("delete", [_Write("DELETE", path, None, _at(path)) for path in paths])

    def _write(self, verb: str, writes: list[_Write]) -> None:
        """Send the writes in parallel. One that fails does not stop the others."""
        with ThreadPoolExecutor(CONCURRENCY) as pool:
            errors = list(pool.map(self._try_write, writes))
        for write, error in zip(writes, errors, strict=True):
            if not error:
                self.changes.note(f"{verb} {write.subject.path}", write.subject.billed)
        if any(errors):
            raise Refusal(
                "\n".join([f"Could not {verb} these. The rest stays, so run this again:", *filter(None, errors)])
            )

    def _try_write(self, write: _Write) -> str | None:
        """Return the error, if there is one."""
        if self.check_mode:
            return None
        # Only the beta API knows the maintenance interval.
        needs_beta = "maintenanceInterval" in (write.body or {}).get("scheduling", {})
        google = Google(self.options, "beta") if needs_beta else self.google
        try:
            google.finish(google.start(write.method, write.path, write.body), self.options["timeout"])
        except Refusal as error:
            return f"{write.subject.body['name']}: {error}"
        return None


def _at(path: str) -> Resource:
    collection, _, name = path.rpartition("/")
    return Resource(collection, {"name": name})


def _size(reservation: Record | None) -> int:
    return int(reservation["specificReservation"]["count"]) if reservation else 0


def _path(resource: Record) -> str:
    return re.sub(r"^.*?projects/[^/]+/", "", resource["selfLink"])
