"""Creating, resizing and deleting an A3 Mega cluster."""

from __future__ import annotations

import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ...errors import Refusal, some_of
from ...module import Changes
from ..http import Rejected
from . import checks, filestore
from .blueprint import MACHINE_TYPE, Blueprint, Resource
from .client import Google, Record, last_part

CONCURRENCY = 32


class Lifecycle:
    def __init__(self, options: Mapping[str, Any], changes: Changes, check_mode: bool) -> None:
        self.options, self.changes, self.check_mode = options, changes, check_mode
        self.google, self.blueprint = Google(options), Blueprint(options)

    def present(self) -> dict[str, Any]:
        blueprint, node_sets = self.blueprint, self.options["node_sets"]
        self._check_node_sets()
        existing = {instance["name"]: instance for instance in self.google.instances(blueprint.cluster)}
        wanted, reservations, growing = [blueprint.controller()], [], []
        for node_set in node_sets:
            reservation = self._find_reservation(node_set["reservation"]) if node_set["reservation"] else None
            nodes = blueprint.nodes(node_set, reservation)
            wanted += nodes
            if node_set["create_reservation"] and reservation is None:
                reservations.append(blueprint.reservation(node_set))
            elif (
                node_set["create_reservation"] and self._is_ours(reservation) and _size(reservation) < node_set["count"]
            ):
                growing.append(node_set)
            elif node_set["reservation"]:
                checks.check_reservation(
                    node_set, reservation, sum(node.body["name"] not in existing for node in nodes)
                )
        missing = [instance for instance in wanted if instance.body["name"] not in existing]
        surplus = sorted(existing.keys() - {instance.body["name"] for instance in wanted})
        surplus = [name for name in surplus if self._is_ours(existing[name])]
        if surplus and not self.options["allow_shrink"]:
            raise Refusal(
                f"This would delete {some_of(surplus)}. Drain them and wait for their jobs, then set allow_shrink."
            )
        notices = []
        if missing:
            checks.check_machine_types(self.google, blueprint)
            notices = checks.check_quota(blueprint)
        self._delete([_path(existing[name]) for name in surplus])
        self._create_networks()
        self._create(reservations)
        for node_set in growing:
            self._grow(node_set)
        source = filestore.ensure(blueprint, self.changes, self.check_mode) if self.options["filestore_gb"] else None
        self._create(missing)
        return {
            "notices": notices + [f"The Filestore's source for storage_mounts is {source}."] * bool(source),
            "filestore": source,
        }

    def absent(self) -> dict[str, Any]:
        blueprint, options = self.blueprint, self.options
        instances = self.google.instances(blueprint.cluster)
        pages = self.google.pages(f"zones/{blueprint.zone}/reservations", {})
        reservations = [each for page in pages for each in page.get("items", []) if self._is_ours(each)]
        share = self._find_filestore()
        self._delete([_path(instance) for instance in instances if self._is_ours(instance)])
        kept = [
            f"the instance {each['name']}, which Railyard did not make" for each in instances if not self._is_ours(each)
        ]
        keeps_network = bool(kept)
        if options["delete_reservations"]:
            self._delete([_path(reservation) for reservation in reservations])
        else:
            kept += [f"the reservation {each['name']} ({_size(each)} x {MACHINE_TYPE})" for each in reservations]
        if share and options["delete_volumes"]:
            filestore.remove(blueprint, share, self.changes, self.check_mode)
        elif share:
            kept.append(f"the Filestore {blueprint.prefix} ({share['fileShares'][0]['capacityGb']} GiB)")
        for stage in reversed(blueprint.network_stages()) if not keeps_network else []:
            in_use = f"global/networks/{blueprint.networks[0]}" if share and not options["delete_volumes"] else None
            self._delete(
                [each.path for each in stage if each.path != in_use and self._is_ours(self.google.find(each.path))]
            )
        return {"kept": kept}

    def _check_node_sets(self) -> None:
        node_sets = self.options["node_sets"]
        names, reserved = ([each[key] for each in node_sets if each[key]] for key in ("name", "reservation"))
        if not names or len(set(names)) < len(names) or len(set(reserved)) < len(reserved):
            raise Refusal("node_sets is empty, or two entries share a name or a reservation. Correct it.")
        for each in node_sets:
            if not re.fullmatch(r"[a-z][a-z0-9]{0,15}", each["name"]) or each["count"] < 0:
                raise Refusal(
                    f"The node set {each['name']!r} needs a short name in lower case, and a count. Correct it."
                )
            if (each["create_reservation"] and not each["reservation"]) or (each["spot"] and each["reservation"]):
                raise Refusal(
                    f"The node set {each['name']} creates a nameless reservation, or is spot with one. Correct it."
                )

    def _is_ours(self, resource: Record | None) -> bool:
        return bool(resource and resource.get("description") == self.blueprint.mark)

    def _find_reservation(self, name: str) -> Record | None:
        """Also projects/OWNER/reservations/NAME, and a name with a block after it."""
        parts = name.split("/")
        project, name = (
            (parts[1], parts[3]) if parts[0] == "projects" and len(parts) > 3 else (self.options["project"], parts[0])
        )
        return Google({**self.options, "project": project}).find(f"zones/{self.blueprint.zone}/reservations/{name}")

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
        for stage in (networks, inner, routers if system is None or self._is_ours(system) else []):
            self._create([resource for resource in stage if not self.google.find(resource.path)])

    def _grow(self, node_set: Mapping[str, Any]) -> None:
        resource = self.blueprint.reservation(node_set)
        if not self.check_mode:
            operation = self.google.start(
                "POST", f"{resource.path}/resize", {"specificSkuCount": str(node_set["count"])}
            )
            self.google.finish(operation, self.options["timeout"])
        self.changes.note(f"grow {resource.path}", resource.billed)

    def _create(self, resources: list[Resource]) -> None:
        self._write("create", [("POST", each.collection, each) for each in resources])

    def _delete(self, paths: list[str]) -> None:
        self._write(
            "delete", [("DELETE", path, Resource(path.rpartition("/")[0], {"name": last_part(path)})) for path in paths]
        )

    def _write(self, verb: str, writes: list[tuple[str, str, Resource]]) -> None:
        """Side by side. One that fails does not stop the others."""

        def write(method: str, path: str, resource: Resource) -> str | None:
            # Only the beta API knows the maintenance interval.
            google = (
                Google(self.options, "beta")
                if "maintenanceInterval" in resource.body.get("scheduling", {})
                else self.google
            )
            try:
                if not self.check_mode:
                    google.finish(
                        google.start(method, path, resource.body if method == "POST" else None), self.options["timeout"]
                    )
            except Refusal as error:
                return f"{resource.body['name']}: {error}"
            return None

        with ThreadPoolExecutor(CONCURRENCY) as pool:
            errors = list(pool.map(lambda entry: write(*entry), writes))
        for (_, _, resource), error in zip(writes, errors, strict=True):
            if not error:
                self.changes.note(f"{verb} {resource.path}", resource.billed)
        if any(errors):
            raise Refusal(
                "\n".join([f"Could not {verb} these. The rest stays, so run this again:", *filter(None, errors)])
            )


def _size(reservation: Record | None) -> int:
    return int(reservation["specificReservation"]["count"]) if reservation else 0


def _path(resource: Record) -> str:
    return re.sub(r"^.*?projects/[^/]+/", "", resource["selfLink"])
