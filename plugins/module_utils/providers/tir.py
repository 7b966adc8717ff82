"""E2E TIR. Experimental: TIR documents its routes and requests, but not the fields of its records."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from functools import partial
from typing import Any

from ..errors import Refusal
from ..module import Changes
from ..records import PROVIDER_SLURM
from ..text import clean
from . import http
from .hosts import Listing, label, learn_host_key, owned_name, source_host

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
PAGE_SIZE, MAX_PAGES = 100, 200
# Railyard's word for each field of a record, and its guess at TIR's.
FIELDS = {
    "id": "id",
    "name": "name",
    "nodes": "no_of_nodes",
    "image": "image_version_id",
    "ssh_keys": "ssh_key_ids",
    "address": "floating_ip",
}
REQUIRED = ("image_version_id", "ssh_key_ids", "security_group_id", "sku_id", "sku_item_price_id")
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
        try:
            return self._look_up(record, word)
        except KeyError:
            fields = ", ".join(record)
            raise Refusal(f"TIR's record has no {self._fields[word]}. It has {fields}: set fields.{word}.") from None

    def _look_up(self, record: Record, word: str) -> Any:
        value: Any = record
        for key in self._fields[word].split("."):
            value = (value if isinstance(value, dict) else {})[key]
        return value

    def cluster(self, names: list[str], words: list[str]) -> Record | None:
        """The Training Cluster of one of those names. Its details are read if the list lacks a field in `words`."""
        record = self.find(CLUSTERS, *names)
        if record is None:
            return None
        try:
            for word in words:
                self._look_up(record, word)
        except KeyError:
            answer = self.send("GET", f"{CLUSTERS}{self.field(record, 'id')}/")
            if isinstance(answer, dict) and isinstance(answer.get("data"), dict):
                return {**record, **answer["data"]}
        return record

    def records(self, path: str) -> tuple[list[Record], bool]:
        """Read pages until one brings nothing new. Also return whether that is known to be the whole list."""
        by_id: dict[str, Record] = {}
        announced_pages = announced_count = 0
        for number in range(1, MAX_PAGES + 1):
            try:
                answer = self.get(path, self._query | {"page_no": number, "per_page": PAGE_SIZE})
            except http.Rejected as error:
                if error.status != 404 or number == 1:
                    raise
                answer = {"data": []}
            page = {str(self.field(record, "id")): record for record in self.listing(answer, "data")}
            announced_pages = int(answer.get("total_page_number") or announced_pages)
            announced_count = int(answer.get("total_count") or announced_count)
            has_news = bool(page.keys() - by_id.keys())
            by_id |= page
            if announced_pages == number and (has_news or number == 1):
                return list(by_id.values()), len(by_id) >= announced_count
            if not has_news:
                # The same page again means that TIR ignores page_no. A round count may then be its limit for a page.
                may_be_cut_off = bool(answer.get("next")) or (len(page) >= 10 and len(page) % 5 == 0)
                is_whole = not may_be_cut_off and announced_pages < number and len(by_id) >= announced_count
                return list(by_id.values()), is_whole
        return list(by_id.values()), False

    def find(self, path: str, *names: str) -> Record | None:
        records, is_whole = self.records(path)
        found = [record for record in records if self.field(record, "name") in names]
        if not found and not is_whole:
            raise Refusal(
                f"TIR lists {len(records)} clusters and may have more, so {names[0]} may exist already. "
                "Run this again, or use a project with fewer."
            )
        if len(found) > 1:
            raise Refusal(
                f"TIR has {len(found)} clusters called {' or '.join(names)}. Delete the one that is not meant."
            )
        return next(iter(found), None)

    def remove(self, path: str, record: Record) -> None:
        self.delete(f"{path}{self.field(record, 'id')}/", self._query)
        name = self.field(record, "name")
        self.wait(
            lambda: not self.find(path, name), self.poll_seconds * 120, f"TIR still lists {name}. See its console"
        )


def ensure_cluster(options: Mapping[str, Any], changes: Changes, check_mode: bool) -> dict[str, Any]:
    tir, name = Tir(options), owned_name(options["cluster"])
    if options["state"] == "absent":
        cluster = tir.find(CLUSTERS, name)
        if cluster:
            changes.note(f"delete the cluster {name}")
            if not check_mode:
                tir.remove(CLUSTERS, cluster)
        return {"kept": ["its file systems and datasets"] if cluster else []}
    if missing := [option for option in (*REQUIRED, "nodes") if not options[option]]:
        raise Refusal(f"A Training Cluster needs {', '.join(missing)}. Set that.")
    if cluster := tir.cluster([name], ["nodes", "ssh_keys", "image"]):
        _update(tir, cluster, options, changes, check_mode)
        return {}
    body = {
        "name": name,
        "no_of_nodes": options["nodes"],
        **{key: options[key] for key in (*REQUIRED, *MOUNTS) if options[key]},
    }
    if options["lifecycle_script"]:
        body |= {"script_added": True, "lifecycle_script": clean(options["lifecycle_script"])}
    if not check_mode:
        tir.once(partial(tir.send, "POST", CLUSTERS, body), partial(tir.find, CLUSTERS, name))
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
            tir.once(scale, lambda: int(tir.field(tir.cluster([name], ["nodes"]) or {}, "nodes")) >= want)
        changes.note(f"scale {name} from {have} to {want} nodes", f"{want - have} more nodes")


def fetch_hosts(options: Mapping[str, Any]) -> Listing:
    """A cluster without an address is only a warning, because `provision` and `destroy` read this inventory too."""
    tir, name = Tir(options), options["cluster"]
    cluster = tir.cluster([f"railyard-{name}", name], ["address"])
    if cluster is None:
        return Listing([], [])
    if not (address := tir.field(cluster, "address")):
        return Listing([], [f"TIR's cluster {name} has no address yet, so the inventory lacks its login node."])
    cluster_id = tir.field(cluster, "id")
    variables = {
        "ansible_host": str(address),
        "ansible_user": "root",
        "ansible_ssh_common_args": shlex.join(learn_host_key(f"tir.{label(str(cluster_id))}")),
        "tir_cluster_id": cluster_id,
    }
    return Listing([source_host("slurm-login", ["slurm_login", PROVIDER_SLURM], gpu_count=0, **variables)], [])
