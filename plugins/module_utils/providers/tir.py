"""E2E TIR. Experimental: its requests are documented, and its records and its routes to list and delete are not."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

from ..errors import Refusal
from ..module import Changes
from ..records import PROVIDER_SLURM
from ..text import clean
from . import http
from .hosts import SourceHost, owned_name, source_host

ARGUMENTS = {
    "url": {"type": "str", "default": "https://api.e2enetworks.com/myaccount/api/v1/gpu"},
    "api_key": http.from_environment("E2E_TIR_API_KEY", required=True, no_log=True),
    "access_token": http.from_environment("E2E_TIR_ACCESS_TOKEN", required=True, no_log=True),
    "project_id": http.from_environment("E2E_TIR_PROJECT_ID", required=True),
    "location": http.from_environment("E2E_TIR_LOCATION", required=True),
    "active_iam": {"type": "str"},
    "fields": {"type": "dict", "default": {}},
    **http.ARGUMENTS,
}
CLUSTERS = "distributed_jobs_v2/cluster/"
FIELDS = {
    "id": "id",
    "name": "name",
    "nodes": "no_of_nodes",
    "image": "image_version_id",
    "ssh_keys": "ssh_key_ids",
    "address": "floating_ip",
}
REQUIRED = ("image_version_id", "ssh_key_ids", "security_group_id", "sku_id", "sku_item_price_id", "nodes")
MOUNTS = ("sfs_mount_list", "pfs_mount_list", "dataset_mount_list")
Record = dict[str, Any]


class Tir(http.Api):
    name = "TIR"

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._token, self._fields = options["access_token"].strip(), FIELDS | dict(options["fields"])
        self._query = {
            "apikey": options["api_key"].strip(),
            **{key: options[key] for key in ("project_id", "location", "active_iam")},
        }
        super().__init__(options["url"], options, [self._token, self._query["apikey"]])

    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self._token}"}

    def send(self, method: str, path: str, body: Record | None = None, repeatable: bool = False) -> Any:
        return self.call(method, path, self._query, body, repeatable=repeatable)

    def field(self, record: Record, word: str) -> Any:
        """A wrong guess must stop the run. It would otherwise create or scale a cluster again."""
        value: Any = record
        for key in self._fields[word].split("."):
            if not isinstance(value, dict) or key not in value:
                raise Refusal(
                    f"TIR's record has no {self._fields[word]}. It has {', '.join(record)}: set fields.{word}."
                )
            value = value[key]
        return value

    def find(self, path: str, *names: str) -> Record | None:
        answer = self.send("GET", path)
        records = self.listing(answer, "data")
        if int(answer.get("total_page_number") or 1) > 1 or answer.get("next"):
            raise Refusal(
                "TIR's list has further pages, and how to ask for them is not known. Use a project with fewer."
            )
        found = [record for record in records if self.field(record, "name") in names]
        if len(found) > 1:
            raise Refusal(
                f"TIR has {len(found)} clusters called {' or '.join(names)}. Delete the one that is not meant."
            )
        return next(iter(found), None)

    def create(self, path: str, body: Record) -> None:
        self.once(partial(self.send, "POST", path, body), partial(self.find, path, body["name"]))

    def remove(self, path: str, record: Record) -> None:
        self.delete(f"{path}{self.field(record, 'id')}/", self._query)
        name = self.field(record, "name")
        self.wait(
            lambda: not self.find(path, name), self.poll_seconds * 120, f"TIR still lists {name}. See its console"
        )


def ensure_cluster(options: Mapping[str, Any], changes: Changes, check_mode: bool) -> dict[str, Any]:
    tir, name = Tir(options), owned_name(options["cluster"])
    cluster = tir.find(CLUSTERS, name)
    if options["state"] == "absent":
        if cluster:
            changes.note(f"delete the cluster {name}")
            if not check_mode:
                tir.remove(CLUSTERS, cluster)
        return {"kept": ["its file systems and datasets"] * bool(cluster)}
    if missing := [option for option in REQUIRED if not options[option]]:
        raise Refusal(f"A Training Cluster needs {', '.join(missing)}. Set that.")
    if cluster:
        _update(tir, cluster, options, changes, check_mode)
        return {}
    body = {
        "name": name,
        "no_of_nodes": options["nodes"],
        **{key: options[key] for key in (*REQUIRED[:-1], *MOUNTS) if options[key]},
    }
    if options["lifecycle_script"]:
        body |= {"script_added": True, "lifecycle_script": clean(options["lifecycle_script"])}
    if not check_mode:
        tir.create(CLUSTERS, body)
    changes.note(f"create the cluster {name}", f"{options['nodes']} nodes of the plan {options['sku_id']}")
    return {"notices": ["TIR's console shows when the cluster is running."]}


def _update(tir: Tir, cluster: Record, options: Mapping[str, Any], changes: Changes, check_mode: bool) -> None:
    name, path = tir.field(cluster, "name"), f"{CLUSTERS}{tir.field(cluster, 'id')}/"
    have, want = int(tir.field(cluster, "nodes")), options["nodes"]
    if want < have:
        raise Refusal(f"{name} has {have} nodes, and TIR only scales up. Keep that count, or destroy the cluster.")
    updates = []
    if sorted(tir.field(cluster, "ssh_keys")) != sorted(options["ssh_key_ids"]):
        updates.append({"action": "update_ssh_keys", "ssh_key_ids": options["ssh_key_ids"]})
    if tir.field(cluster, "image") != options["image_version_id"]:
        if not options["allow_restart"]:
            raise Refusal(f"A new image restarts the nodes of {name}. Wait for its jobs, then set allow_restart.")
        updates.append({"action": "update_image", "image_version_id": options["image_version_id"]})
    for body in updates:
        changes.note(f"{body['action'].replace('_', ' ')} of {name}")
        if not check_mode:
            tir.send("PUT", path, body, repeatable=True)
    if want > have:
        if not check_mode:
            # An increment: sent twice, it would add the nodes twice.
            scale = partial(tir.send, "PUT", path, {"action": "scale_cluster", "additional_nodes": want - have})
            tir.once(scale, lambda: int(tir.field(tir.find(CLUSTERS, name) or {}, "nodes")) >= want)
        changes.note(f"scale {name} from {have} to {want} nodes", f"{want - have} more nodes")


def fetch_hosts(options: Mapping[str, Any]) -> list[SourceHost]:
    tir, name = Tir(options), options["cluster"]
    cluster = tir.find(CLUSTERS, f"railyard-{name}", name)
    if cluster is None:
        return []
    if not (address := tir.field(cluster, "address")):
        raise Refusal(f"{name} has no address yet. Wait until it runs.")
    variables = {"ansible_host": str(address), "ansible_user": "root", "tir_cluster_id": tir.field(cluster, "id")}
    return [source_host("slurm-login", ["slurm_login", PROVIDER_SLURM], gpu_count=0, **variables)]
