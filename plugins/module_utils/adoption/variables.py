"""The groups and variables under which Railyard runs a foreign cluster as it is."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from ..errors import some_of
from ..slurm import config, kept_keys, syntax
from ..slurm.syntax import NAME
from . import accounts
from .conf_files import Keys
from .foreign import Foreign

# Keys that Railyard would add, and that change how jobs run or are ranked. Where the cluster has none, it gets none.
BEHAVIOUR = (
    *("SlurmdSpoolDir", "ReturnToService", "SelectType", "SelectTypeParameters", "ProctrackType", "TaskPlugin"),
    *("TaskPluginParam", "JobAcctGatherType", "PropagateResourceLimitsExcept", "PrologFlags", "DefMemPerCPU"),
    *("AccountingStorageEnforce", "PriorityType", "PriorityWeightAge", "PriorityWeightFairshare", "PriorityWeightQOS"),
)
PARTITION_BEHAVIOUR = ("DefCpuPerGPU", "TRESBillingWeights", "DefMemPerGPU", "DefMemPerCPU")
FROM_THE_INVENTORY = (
    "ClusterName",
    "SlurmctldHost",
    "ControlMachine",
    "ControlAddr",
    "AccountingStorageType",
    "AccountingStorageHost",
)
SECRETS = ("JobCompPass",)
FROM_THE_HOST = ("NodeAddr", "NodeHostname", "State", "Reason")
# The site has its own, or chose to do without. Each can be turned on later.
LEFT_OFF = {
    "users_enabled": False,
    "enroot_enabled": False,
    "nccl_install": False,
    "cuda_version": "none",
    "slurm_restrict_ssh": False,
    "slurm_topology": "none",
}
ADDITIONS = [
    "Slurm becomes configless: the nodes and login hosts fetch their configuration from the controller.",
    "A health agent checks each node before every job, and drains a faulty one. health_enabled turns that off.",
    "gres.conf and /etc/nccl.conf are written from each node's hardware.",
]


class Import(NamedTuple):
    # The hosts of each group, and each host's variables.
    groups: dict[str, list[str]]
    hosts: dict[str, dict[str, Any]]
    variables: dict[str, Any]
    not_carried: list[str]


def of(foreign: Foreign) -> Import:
    conf = foreign.conf
    with_gpus = [name for name, keys in conf.nodes.items() if re.search(r"(^|,)gpu\b", syntax.get(keys, "Gres"))]
    groups = {"gpu_nodes": with_gpus, "cpu_nodes": sorted(conf.nodes.keys() - set(with_gpus))}
    partitions, odd_partitions = _partitions(foreign, groups)
    keys = _without(conf.general, *FROM_THE_INVENTORY, *SECRETS)
    scripts = _hooks_as_scripts(foreign)
    keys = _without(keys, *(name.removeprefix("scripts_") for name in scripts))
    qos, declared, left_in_database = accounts.of(foreign.database)
    variables = {
        "railyard_cluster_name": foreign.name,
        "slurm_conf": _pinned(keys, BEHAVIOUR) | ({"PartitionName": odd_partitions} if odd_partitions else {}),
        "slurm_cgroup_conf": _pinned(foreign.cgroup, [key for key in config.CGROUP_DEFAULTS if key != "CgroupPlugin"]),
        "slurm_dbd_conf": _without(foreign.dbd, *config.DBD_DEFAULTS, "DbdAddr"),
        "slurm_plugstack": [" ".join(line.split()) for line in foreign.plugstack],
        "slurm_partitions": partitions,
        "slurm_qos": qos,
        "slurm_accounts": declared,
        **scripts,
        **LEFT_OFF,
    }
    hosts = {
        name: {"ansible_host": foreign.nodes[name]["address"], "slurm_node": _node(keys, foreign.nodes[name])}
        for name, keys in conf.nodes.items()
    }
    return Import(
        {name: members for name, members in groups.items() if members},
        hosts,
        variables,
        _not_carried(foreign) + left_in_database,
    )


def _pinned(keys: dict[str, Any], unless_set: tuple[str, ...] | list[str]) -> dict[str, Any]:
    return keys | {key: None for key in unless_set if not syntax.mentions(keys, key)}


def _without(keys: dict[str, Any], *names: str) -> dict[str, Any]:
    unwanted = {name.lower() for name in names}
    return {key: value for key, value in keys.items() if key.lower() not in unwanted}


def _node(keys: Keys, live: Keys) -> Keys:
    """Running jobs hold CPUs by their position, so the layout must stay what slurmctld has now."""
    layout = {key: live[key] for key in ("Sockets", "CoresPerSocket", "ThreadsPerCore", "RealMemory")}
    if syntax.get(keys, "SocketsPerBoard"):
        del layout["Sockets"]
    return _without(keys, *FROM_THE_HOST, *layout) | layout


def _partitions(foreign: Foreign, groups: dict[str, list[str]]) -> tuple[list[dict[str, Any]], list[str]]:
    """Returns the entries of slurm_partitions, and the lines of those whose names it cannot take. Adds their groups."""
    entries: list[dict[str, Any]] = []
    lines = []
    for name, keys in foreign.conf.partitions.items():
        if not NAME.fullmatch(name):
            lines.append(syntax.line("PartitionName", name, keys).partition("=")[2])
            continue
        group = f"partition_{name.replace('-', '_')}"
        while group in groups:
            group += "_"
        groups[group] = foreign.partitions.get(name, [])
        options = _pinned(_without(keys, "Nodes", "Default"), PARTITION_BEHAVIOUR)
        entries.append({"name": name, "groups": [group] if groups[group] else [], "default": False, "options": options})
    defaults = [name for name, keys in foreign.conf.partitions.items() if syntax.get(keys, "Default").upper() == "YES"]
    # In Slurm the last one counts. Railyard would make the first partition the default.
    if chosen := next((entry for entry in entries if [entry["name"]] == defaults[-1:]), None):
        chosen["default"] = True
    else:
        entries[0]["options"]["Default"] = "NO"
    return entries, lines


def _hooks_as_scripts(foreign: Foreign) -> dict[str, list[dict[str, str]]]:
    """An older Slurm runs only one prolog, which must be Railyard's. That one then calls the site's."""
    if kept_keys.takes_several_hooks(list(foreign.release)):
        return {}
    # Slurm runs the matches of a pattern in reverse order.
    script = '#!/bin/sh\nfor script in $(ls -dr {}); do "$script" || exit; done\n'
    return {
        f"scripts_{hook.lower()}": [{"name": "adopted", "content": script.format(paths[-1])}]
        for hook in ("Prolog", "Epilog")
        if (paths := syntax.items(foreign.conf.general, hook))
    }


def _not_carried(foreign: Foreign) -> list[str]:
    conf = foreign.conf
    found = ["Login hosts, which Slurm does not know: list each under slurm_login, or it keeps an outdated slurm.conf."]
    found.append(
        "Users, mounts, drivers and software stay as they are. A new node gets them only once you declare them."
    )
    hooks = [path for key in (*kept_keys.HOOKS, "TaskProlog", "TaskEpilog") for path in syntax.items(conf.general, key)]
    if hooks:
        found.append(
            f"The scripts {some_of(hooks)} still run from where they are. A new node needs a copy, or scripts_prolog."
        )
    if foreign.plugstack:
        found.append("The SPANK plugins of slurm_plugstack stay where they are. A new node needs a copy.")
    if foreign.other_files:
        found.append(f"These files stay in the controller's /etc/slurm, unmanaged: {some_of(foreign.other_files)}.")
    if passing := sorted(foreign.partitions.keys() - conf.partitions.keys()):
        found.append(
            f"The partitions {some_of(passing)} are not in slurm.conf. Add them to slurm_partitions, or they go."
        )
    found += [f"{key} is a secret. Add it to slurm_conf from a vault." for key in SECRETS if conf.value(key)]
    return found
