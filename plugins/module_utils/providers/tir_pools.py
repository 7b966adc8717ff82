"""TIR's private clusters, which are pools of reserved nodes."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

from ..errors import Refusal
from ..module import Changes
from .hosts import owned_name
from .http import Rejected
from .tir import Record, Tir

POOLS = "private-cluster/"
SET_IDS = "Set sku_id and sku_item_price_id"


def ensure_pool(options: Mapping[str, Any], changes: Changes, check_mode: bool) -> None:
    tir, name = Tir(options), owned_name(options["name"])
    pool = tir.find(POOLS, name)
    if options["state"] == "absent":
        if pool:
            changes.note(f"delete the private cluster {name}")
            if not check_mode:
                tir.remove(POOLS, pool)
    elif not options["nodes"]:
        raise Refusal("A private cluster needs `nodes`. Set it.")
    elif pool is None:
        path, body, billed = _request_by_name(options) if options["sku_name"] else _request_by_ids(options)
        if not check_mode:
            _create(tir, path, body | {"name": name, "nodes_count": options["nodes"]})
        changes.note(f"create the private cluster {name}", f"{options['nodes']} x {billed}")
    elif pool.get("nodes_count", options["nodes"]) != options["nodes"]:
        raise Refusal(f"{name} has {pool['nodes_count']} nodes, and Railyard cannot change that. Reserve another pool.")


def _request_by_ids(options: Mapping[str, Any]) -> tuple[str, Record, str]:
    plan, price = options["sku_id"], options["sku_item_price_id"]
    if not (plan and price):
        raise Refusal(f"A private cluster needs a plan and its price. {SET_IDS}.")
    if options["committed_days"]:
        raise Refusal("sku_item_price_id sets the term, so committed_days would have no effect. Remove it.")
    return POOLS, {"sku_id": plan, "sku_item_price_id": price}, f"the plan {plan}, for the term of the price {price}"


def _request_by_name(options: Mapping[str, Any]) -> tuple[str, Record, str]:
    """Only the route that TIR replaced in May 2026 takes a plan's name."""
    if not options["team_id"] or options["sku_id"] or options["sku_item_price_id"]:
        raise Refusal(f"sku_name needs team_id, and cannot be used with the plan's ids. {SET_IDS} in place of it.")
    days = options["committed_days"]
    body = {
        key: options[key] for key in ("sku_name", "committed_days", "committed_instance_policy", "location", "currency")
    }
    body |= {"sku_type": "committed" if days else "hourly", "category": "private_cloud"}
    term = f"for {days} days" if days else "by the hour"
    return f"teams/{options['team_id']}/projects/{options['project_id']}/{POOLS}", body, f"{options['sku_name']} {term}"


def _create(tir: Tir, path: str, body: Record) -> None:
    try:
        tir.once(partial(tir.send, "POST", path, body), partial(tir.find, POOLS, body["name"]))
    except Rejected as error:
        if path == POOLS:
            raise
        raise Refusal(f"{error}. TIR has replaced that route. {SET_IDS} in place of sku_name.") from None
