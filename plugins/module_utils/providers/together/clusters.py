"""Creating, changing and deleting a Together cluster."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

from ...errors import Refusal
from ...module import Changes
from ...slurm.script_calls import slurm_commands_in
from ...text import clean
from ..hosts import owned_name
from ..http import Rejected
from . import offers, volumes
from .client import OUT_OF_STOCK, Record, Together, last_phase, live_workers, without_credentials

FAILED_PHASES = ("CLUSTER_PHASE_ACCEPTANCE_TESTS_FAILED", "CLUSTER_PHASE_NCCL_TESTS_FAILED")
SCRIPTS = (
    "controller_prolog",
    "controller_epilog",
    "worker_prolog",
    "worker_epilog",
    "login_init_script",
    "nodeset_init_script",
    "extra_slurm_conf",
)
BILLING = {"on_demand": "ON_DEMAND", "reserved": "RESERVED", "scheduled": "SCHEDULED_CAPACITY"}


def ensure_present(
    together: Together, options: Mapping[str, Any], changes: Changes, check_mode: bool
) -> dict[str, Any]:
    _check(options)
    notices = _script_notices(options["scripts"] or {})
    cluster = together.cluster(options["cluster"])
    if cluster is None:
        cluster = _create(together, options, changes, check_mode)
        if options["scheduler"] == "slurm":
            notices.append("Only SSH keys that are in your Together account before a cluster is made can log in.")
    else:
        _update(together, cluster, options, changes, check_mode)
    if not check_mode and options["timeout"] and options["billing"] != "scheduled":
        cluster = together.wait(lambda: _if_ready(together, options), options["timeout"], "the cluster is not ready")
    return {"cluster": cluster and without_credentials(cluster), "notices": notices}


def ensure_absent(together: Together, options: Mapping[str, Any], changes: Changes, check_mode: bool) -> dict[str, Any]:
    cluster, volume = together.cluster(options["cluster"]), together.volume(options["cluster"])
    if cluster and volume and options["delete_volumes"] and not options["timeout"]:
        raise Refusal("The volume can be deleted only when the cluster is gone. Set a timeout above 0, to wait for it.")
    if cluster and cluster["status"] != "Deleting":
        changes.note(f"delete the cluster {cluster['cluster_name']} ({cluster['num_gpus']} x {cluster['gpu_type']})")
        if not check_mode:
            together.delete(f"clusters/{cluster['cluster_id']}")
    if cluster and options["timeout"] and not check_mode:
        together.wait(
            lambda: not together.cluster(options["cluster"]), options["timeout"], "the cluster is still there"
        )
    kept_volumes = {each["volume_id"]: each for each in (cluster or {}).get("volumes") or []}
    if volume and options["delete_volumes"]:
        volumes.remove(together, volume, changes, check_mode)
        kept_volumes.pop(volume["volume_id"], None)
    elif volume:
        kept_volumes[volume["volume_id"]] = volume
    kept = [f"the volume {each['volume_name']} ({each['size_tib']} TiB)" for each in kept_volumes.values()]
    if cluster and cluster["billing_type"] != "ON_DEMAND":
        kept.append("the rest of the reserved term")
    return {"kept": kept}


def _script_notices(scripts: Mapping[str, str | None]) -> list[str]:
    return [
        f"{name} calls {', '.join(commands)}, which can hang the scheduler."
        for name, text in scripts.items()
        if name.endswith(("prolog", "epilog")) and (commands := slurm_commands_in(text or ""))
    ]


def _check(options: Mapping[str, Any]) -> None:
    needs = {"reserved": ["days"], "scheduled": ["start_time", "end_time"], "on_demand": []}[options["billing"]]
    if missing := [name for name in ["gpus", "gpu_type", *needs] if not options[name]]:
        raise Refusal(f"This cluster needs {' and '.join(missing)}. Set that.")
    if options["gpus"] % 8 or options["gpus"] < 0:
        raise Refusal("Together rents GPUs in eights. Set gpus to a multiple of 8.")
    if options["volume_tib"] and options["volume"]:
        raise Refusal("volume_tib makes a volume, and volume names one. Keep one of the two.")
    if options["reserve_added_gpus"] and options["billing"] != "reserved":
        raise Refusal("reserve_added_gpus is only for reserved billing. Remove it.")


def _config(options: Mapping[str, Any], present: Record) -> Record:
    """The cluster's configuration with the wanted scripts. Together demands `load_balancer` whenever it is sent."""
    scripts = {name: clean(text) for name, text in (options["scripts"] or {}).items() if text is not None}
    if not scripts:
        return present
    return {
        "load_balancer": "NONE",
        **present,
        "slurm_startup_scripts": (present.get("slurm_startup_scripts") or {}) | scripts,
    }


def _create(together: Together, options: Mapping[str, Any], changes: Changes, check_mode: bool) -> Record | None:
    # After a destroy that kept it, the cluster gets its old volume back.
    volume = (
        together.volume(options["volume"] or options["cluster"]) if options["volume"] or options["volume_tib"] else None
    )
    if options["volume"] and not volume:
        raise Refusal(f"There is no volume {options['volume']}. Make it with railyard.gpu.together_volume.")
    body = {
        "cluster_name": owned_name(options["cluster"]),
        "cluster_type": options["scheduler"].upper(),
        "gpu_type": options["gpu_type"],
        "num_gpus": options["gpus"],
        "billing_type": BILLING[options["billing"]],
        "duration_days": options["days"],
        "reservation_start_time": options["start_time"],
        "reservation_end_time": options["end_time"],
        "slurm_shm_size_gib": options["shm_gib"] if options["scheduler"] == "slurm" else None,
        "project_id": together.project,
        "cluster_config": _config(options, {}) or None,
        "volume_id": volume and volume["volume_id"],
    }
    size = None if volume else options["volume_tib"]
    term = {
        "reserved": f"for {options['days']} days",
        "scheduled": f"from {options['start_time']} to {options['end_time']}",
    }
    billed = f"{options['gpus']} x {options['gpu_type']} {term.get(options['billing'], 'by the hour')}"
    if size:
        billed += f", and {size} TiB of storage"
    candidates = offers.find(together.regions(), options)
    for region, driver in candidates:
        request = {key: value for key, value in body.items() if value is not None} | {
            "region": region,
            "nvidia_version_id": driver["id"],
        }
        if size:
            request["shared_volume"] = volumes.volume_body(together, options["cluster"], size, region)
        try:
            post = partial(together.call, "POST", "clusters", body=request)
            created = None if check_mode else together.once(post, partial(together.cluster, options["cluster"]))
        except Rejected as error:
            if OUT_OF_STOCK not in str(error) and not (volume and "does not exist in the datacenter" in str(error)):
                raise
        else:
            changes.note(f"create {body['cluster_name']} in {region}, {offers.describe(driver)}", billed)
            return created
    tried = ", ".join(offer.region for offer in candidates)
    where = f"beside that volume in {tried}" if volume else f"in {tried}"
    raise Refusal(f"{options['gpu_type']} is out of stock {where}. Try later.")


def _update(
    together: Together, cluster: Record, options: Mapping[str, Any], changes: Changes, check_mode: bool
) -> None:
    name, have, want = cluster["cluster_name"], cluster["num_gpus"], options["gpus"]
    fixed = {
        "gpu_type": options["gpu_type"],
        "cluster_type": options["scheduler"].upper(),
        "billing_type": BILLING[options["billing"]],
    }
    fixed |= {"nvidia_driver_version": options["driver"], "cuda_version": options["cuda"]}
    if cluster["status"] == "Deleting":
        raise Refusal(f"{name} is being deleted. Run this again when it is gone.")
    for key, value in fixed.items():
        if value not in (None, cluster[key]):
            raise Refusal(
                f"{name} has the {key} {cluster[key]}, which Railyard does not change. Keep it, or destroy the cluster."
            )
    if want < have and not options["allow_shrink"]:
        raise Refusal(
            f"Going from {have} to {want} GPUs ends jobs. Drain the nodes that should go, and set allow_shrink."
        )
    volume = together.volume(options["cluster"]) if options["volume_tib"] else None
    if volume:
        volumes.grow(together, volume, options["volume_tib"], changes, check_mode)
    body = _scale(cluster, options, changes) if want != have else {}
    if (config := _config(options, cluster.get("cluster_config") or {})) != (cluster.get("cluster_config") or {}):
        body["cluster_config"] = config
        changes.note(f"change the startup scripts of {name}")
    if body and not check_mode:
        together.call("PUT", f"clusters/{cluster['cluster_id']}", body=body, repeatable=True)


def _scale(cluster: Record, options: Mapping[str, Any], changes: Changes) -> Record:
    """Return the fields to send. The prepaid GPUs are a part of the total, with a count of their own."""
    have, want, is_reserved = cluster["num_gpus"], options["gpus"], cluster["billing_type"] == "RESERVED"
    reserved = cluster.get("num_reserved_gpus", have) if is_reserved else 0
    change, added = f"scale {cluster['cluster_name']} from {have} to {want} GPUs", want - have
    if want < reserved:
        changes.note(f"{change}, giving up {reserved - want} prepaid ones, which may not be refunded")
        return {"num_gpus": want, "num_reserved_gpus": want}
    if added < 0:
        changes.note(change)
    elif options["reserve_added_gpus"]:
        changes.note(change, f"{added} more {cluster['gpu_type']} for the rest of the reserved term")
        return {"num_gpus": want, "num_reserved_gpus": reserved + added}
    elif is_reserved:
        changes.note(change, f"{added} more {cluster['gpu_type']} by the hour, outside the reservation")
    else:
        changes.note(change, f"{added} more {cluster['gpu_type']}")
    return {"num_gpus": want}


def _if_ready(together: Together, options: Mapping[str, Any]) -> Record | None:
    """Together has no status for a failed cluster, so this also reads the phases."""
    cluster = together.cluster(options["cluster"])
    if cluster is None:
        return None
    phase = last_phase(cluster)
    if phase in FAILED_PHASES or cluster["status"] in ("Paused", "OnDemandComputePaused"):
        raise Refusal(
            f"{cluster['cluster_name']} is {cluster['status']} after {phase}, and may be billed. See the console."
        )
    has_all = sum(node["num_gpus"] for node in live_workers(cluster)) >= options["gpus"]
    return cluster if cluster["status"] in ("Ready", "Degraded") and has_all else None
