"""Warns where a key of the operator's takes away something that Railyard depends on, or has no effect."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils.errors import Finding
from ...module_utils.records import Node
from ...module_utils.slurm import config, kept_keys, syntax
from ...module_utils.slurm import nodes as node_lines
from .inputs import Host, Inputs

Keys = Mapping[str, object]
UNDO = "Take it out, unless that is intended."
BY_HAND = "which Railyard does not set up"
NO_ACCOUNTING = "accounts, QOS and backups use the database on the first controller"
NO_BACKUP = "Railyard creates, grants and backs up only its own database"
# A key of slurm.conf -> what is lost when one of Railyard's words is missing from it.
DEPENDS_ON = {
    "SlurmctldHost": "the nodes still look for the hosts of slurm_controller",
    "SlurmUser": "Slurm's state and keys still belong to the user slurm",
    "AuthType": f"every host needs a slurm.key or the like in place of munge's key, {BY_HAND}",
    "SlurmdParameters": "slurm_config_overrides has no effect",
    "SelectType": "GPUs, and their share of CPUs and memory, cannot be given out singly",
    "GresTypes": "Slurm knows no GPUs",
    "TopologyPlugin": "jobs are not placed by the topology that Railyard found",
    "ProctrackType": "a job's processes can outlive it, and SSH sessions cannot join it",
    "TaskPlugin": "jobs may not be confined to their GPUs and memory, or bound to their cores",
    "TaskPluginParam": "slurmd is confined to the cores that are reserved",
    "JobAcctGatherType": "sacct may not show what jobs used",
    "SchedulerParameters": "a job that the health gate turns away is held instead of requeued",
    "Prolog": "the health gate, the prologs of Enroot, scratch and GPU metrics, and scripts_prolog do not run",
    "Epilog": "the clean-up of Enroot, scratch and GPU metrics, and scripts_epilog do not run",
    "PrologSlurmctld": "scripts_controller_prolog does not run",
    "EpilogSlurmctld": "scripts_controller_epilog does not run",
    "AccountingStorageType": NO_ACCOUNTING,
    "AccountingStorageHost": NO_ACCOUNTING,
    "AccountingStorageTRES": "GPUs are neither accounted nor limited",
    "AccountingStorageEnforce": "slurm_accounts and slurm_qos are not enforced in full",
    "PriorityType": "fair share and the priority of a QOS have no effect",
    "PriorityDecayHalfLife": "used GPU hours fade, so a budget allows more than max_gpu_hours",
    "PriorityUsageResetPeriod": "slurm_budget_period has no effect",
    "PreemptType": "preempts in slurm_qos has no effect",
    "JobSubmitPlugins": "locked users can submit jobs unless accounts are enforced",
}
# Keys that Railyard leaves at Slurm's default -> the words that keep that, and what is lost otherwise.
RELIES_ON_DEFAULT = {
    "CredType": ({"cred/munge", "munge"}, f"every host needs a slurm.key, {BY_HAND}"),
    "SlurmdUser": ({"root"}, "slurmd cannot confine jobs or run Railyard's prologs"),
    "JobRequeue": ({"1"}, "a job that the health gate turns away ends instead of being requeued"),
    "PlugStackConfig": ({"/etc/slurm/plugstack.conf", "plugstack.conf"}, "Pyxis and slurm_plugstack are not loaded"),
    "ControlMachine": (set(), "it stands against the SlurmctldHost of slurm_controller"),
    "BackupController": (set(), "it stands against the SlurmctldHost of slurm_controller"),
}
DBD_DEPENDS_ON = {
    "AuthType": "slurmctld may not reach slurmdbd",
    "SlurmUser": "slurmdbd.conf and the database still belong to the user slurm",
    "DbdHost": "slurmdbd starts only if that names the first controller",
    **dict.fromkeys(("StorageType", "StorageHost", "StorageUser", "StorageLoc"), NO_BACKUP),
}
# What a word brings with it, in Slurm's read_config.c.
IMPLIED = {
    "AccountingStorageEnforce": {
        "all": {"associations", "limits", "qos"},
        "safe": {"associations", "limits"},
        "limits": {"associations"},
        "qos": {"associations"},
    },
    "PrologFlags": {"x11": {"contain"}, "runinjob": {"contain"}},
}
MORE_SOCKETS = {"numa_node_as_socket", "l3cache_as_socket"}


def check_cluster(inputs: Inputs, known: Mapping[str, Node], settings: config.ClusterSettings) -> list[Finding]:
    compute = [node for node in known.values() if node["definition"]]
    own, final = config.own_settings(compute, settings), config.general_settings(compute, settings)
    conf = settings["conf"]
    found = [
        *_lost_words(own, final, settings),
        *_lost_behaviour(inputs, conf, final),
        *_whole_lines(conf, settings),
        *_cgroups(settings["cgroup_conf"]),
        *_database(inputs.settings["slurm_dbd_conf"], conf),
    ]
    for variable in ("slurm_conf", "slurm_cgroup_conf", "slurm_dbd_conf"):
        found += _spelt_twice(variable, inputs.settings[variable])
    for partition in settings["partitions"]:
        found += _partition(partition)
    return found


def check_node(host: Host, node: Node, storage_keys: Keys, conf: Keys) -> list[Finding]:
    if not node["definition"]:
        return []
    keys, settings = host.settings["slurm_node"], host.settings
    losses = {key: "the Weka client's reservation is lost" for key, value in storage_keys.items() if value}
    if settings["slurm_reserved_cores"]:
        losses |= dict.fromkeys(("CoreSpecCount", "CpuSpecList"), "it stands against slurm_reserved_cores")
    if settings["slurm_reserved_memory_mib"] is not None:
        losses["RealMemory"] = "slurm_reserved_memory_mib has no effect"
    if storage_keys.get("CpuSpecList"):
        losses["CoreSpecCount"] = "it stands against the cores of the Weka client"
    if syntax.get(keys, "SocketsPerBoard") and syntax.get(keys, "Sockets"):
        losses["Sockets"] = "Slurm logs an error and takes SocketsPerBoard"
    if node["gres"] and not _offers_its_gpus(host, node):
        losses["Gres"] = "it no longer matches the GPUs in gres.conf"
    if node["gres"] and not syntax.get(node["definition"], "Features"):
        losses |= dict.fromkeys(("Feature", "Features"), "jobs cannot ask for its GPU type with --constraint")
    if syntax.get(keys, "NodeAddr") != node["address"]:
        losses["NodeAddr"] = "Slurm uses another address than the hosts' tables and the firewall"
    found = [_warning("slurm_node", key, loss) for key, loss in losses.items() if syntax.mentions(keys, key)]
    found += _spelt_twice("slurm_node", keys)
    options = MORE_SOCKETS & (syntax.flags(conf, "SlurmdParameters") | syntax.flags(keys, "Parameters"))
    if options and not (syntax.get(keys, "Sockets") or syntax.get(keys, "SocketsPerBoard")):
        cause = f"Its line has the Sockets that were discovered, whatever {min(options)} makes slurmd count"
        found.append(Finding("", cause, "Put the SocketsPerBoard that `slurmd -C` prints into slurm_node."))
    return [finding._replace(host=host.inventory_name) for finding in found]


def words(keys: Keys, key: str) -> set[str]:
    """A value's words, and those that Slurm adds to them. A plugin may be named with or without its kind."""
    named = syntax.flags(keys, key)
    if key.endswith(("Type", "Plugin", "Plugins")):
        return {word.rpartition("/")[2] for word in named}
    return named.union(*(IMPLIED.get(key, {}).get(word, set()) for word in named))


def _warning(where: str, key: str, loss: str, fix: str = UNDO) -> Finding:
    return Finding("", f"With {key} as in {where}, {loss}", fix)


def _lost_words(own: Keys, final: Keys, settings: config.ClusterSettings) -> Iterator[Finding]:
    for key, loss in DEPENDS_ON.items():
        present, fix = words(final, key), UNDO
        if key in kept_keys.HOOKS and syntax.get(final, key) and not kept_keys.takes_several_hooks(settings["release"]):
            present = {syntax.items(final, key)[-1].lower()}
            variable = "scripts_" + ("controller_" if key.endswith("ctld") else "") + key[:6].lower()
            fix = f"Before Slurm 24.11, Railyard cannot run both: call your script from {variable} instead."
        if not words(own, key) <= present:
            yield _warning("slurm_conf", key, loss, fix)
    for key, (harmless, loss) in RELIES_ON_DEFAULT.items():
        if not syntax.flags(final, key) <= harmless:
            yield _warning("slurm_conf", key, loss)


def _lost_behaviour(inputs: Inputs, conf: Keys, final: Keys) -> Iterator[Finding]:
    if "contain" not in words(final, "PrologFlags") and any(h.settings["slurm_restrict_ssh"] for h in inputs.hosts):
        cause = "Without Contain in PrologFlags, users cannot SSH to the nodes of their jobs"
        yield Finding("", cause, "Add it, or turn slurm_restrict_ssh off.")
    if not any(word.endswith("_memory") for word in syntax.flags(final, "SelectTypeParameters")):
        yield _warning("slurm_conf", "SelectTypeParameters", "jobs can take more memory than a node has")
    if not syntax.get(final, "StateSaveLocation"):
        yield _warning("slurm_conf", "StateSaveLocation", "backups miss the queue")
    passed, withheld = (syntax.flags(final, f"PropagateResourceLimits{end}") for end in ("", "Except"))
    if passed and withheld:
        yield _warning("slurm_conf", "PropagateResourceLimitsExcept", "Slurm ignores PropagateResourceLimits")
    memlock = {"memlock", "all"}
    if memlock.isdisjoint(withheld) if withheld else not passed or memlock & passed:
        key = "PropagateResourceLimits" if passed and not withheld else "PropagateResourceLimitsExcept"
        yield _warning("slurm_conf", key, "jobs inherit the login node's MEMLOCK limit, which can stop RDMA")
    weights = {
        "PriorityWeightFairshare": any(account["fairshare"] != 1 for account in inputs.settings["slurm_accounts"]),
        "PriorityWeightQOS": any(qos["priority"] for qos in inputs.settings["slurm_qos"]),
    }
    for key, is_used in weights.items():
        if is_used and syntax.get(final, key) in ("", "0"):
            yield _warning("slurm_conf", key, "the priorities of slurm_accounts or slurm_qos have no effect")
    if syntax.mentions(conf, "DefMemPerCPU") and not any(syntax.get(final, key) for key in config.MEMORY_DEFAULTS):
        yield _warning("slurm_conf", "DefMemPerCPU", "a job that names neither GPUs nor memory takes all of a node's")


def _whole_lines(conf: Keys, settings: config.ClusterSettings) -> Iterator[Finding]:
    if any(map(kept_keys.is_default, kept_keys.split_node_defaults(syntax.items(conf, "NodeName"))[1])):
        cause = "In slurm_conf, NodeName=DEFAULT affects only the nodes that follow it there, and none of Railyard's"
        yield Finding("", cause, "Set those keys in slurm_node.")
    names = {partition["name"] for partition in settings["partitions"] or config.DEFAULT_PARTITIONS}
    own = {key.lower() for key in (*config.MEMORY_DEFAULTS, "DefCpuPerGPU", "TRESBillingWeights", "Nodes", "Default")}
    for line in syntax.items(conf, "PartitionName"):
        name, shared = line.split()[0], [key for key in syntax.keys_in(line) if key.lower() in own]
        clashes = shared if kept_keys.is_default(line) else [key for key in shared if key.lower() == "default"]
        if name in names or clashes:
            lost = ", ".join(clashes) or "keys"
            cause = f"In slurm_conf, Railyard's own partitions outrank {lost} of PartitionName={name}"
            yield Finding("", cause, "Set that in slurm_partitions.")


def _cgroups(keys: Keys) -> Iterator[Finding]:
    final = syntax.merge(config.CGROUP_DEFAULTS, keys)
    if syntax.get(final, "CgroupPlugin").lower().endswith("disabled"):
        yield _warning("slurm_cgroup_conf", "CgroupPlugin", "jobs are not confined at all")
    limits = {"ConstrainDevices": "GPUs", "ConstrainCores": "cores", "ConstrainRAMSpace": "memory"}
    for key, resource in limits.items():
        if syntax.get(final, key).lower() not in ("yes", "true", "up", "1"):
            yield _warning("slurm_cgroup_conf", key, f"a job can use the {resource} of other jobs")


def _database(keys: Keys, conf: Keys) -> Iterator[Finding]:
    """No value is shown, since that file is a secret."""
    final = syntax.merge(config.DBD_DEFAULTS, keys)
    for key, loss in DBD_DEPENDS_ON.items():
        if words(final, key) != words(config.DBD_DEFAULTS, key):
            yield _warning("slurm_dbd_conf", key, loss)
    if (syntax.get(keys, "DbdPort") or "6819") != (syntax.get(conf, "AccountingStoragePort") or "6819"):
        cause = "DbdPort in slurm_dbd_conf is not AccountingStoragePort in slurm_conf, so slurmctld misses slurmdbd"
        yield Finding("", cause, "Give both the same port.")


def _partition(partition: Mapping[str, Any]) -> Iterator[Finding]:
    where, keys = f"partition {partition['name']}", partition["options"]
    if syntax.mentions(keys, "Nodes"):
        yield _warning(where, "Nodes", "its groups have no effect, and new nodes do not join it")
    if syntax.mentions(keys, "Default"):
        yield _warning(where, "Default", "there may be two default partitions or none", "Use the entry's own default.")
    if syntax.mentions(keys, "TRESBillingWeights") and "gres/gpu" not in syntax.get(keys, "TRESBillingWeights").lower():
        yield _warning(where, "TRESBillingWeights", "GPUs do not count towards fair share")
    yield from _spelt_twice(where, keys)


def _offers_its_gpus(host: Host, node: Node) -> bool:
    gpus = node_lines.node_gpus(host.machine, host.settings["nvidia_gpu_models"])
    entries = [item.split(":") for item in syntax.flags(node["definition"], "Gres")]
    types = {entry[1] for entry in entries if entry[0] == "gpu" and len(entry) > 2}
    return not gpus or (
        node_lines.gpu_count(node) == len(gpus) and types <= {line["Type"].lower() for line in node["gres"]}
    )


def _spelt_twice(where: str, keys: Keys) -> list[Finding]:
    counts = Counter(key.lower() for key in keys)
    return [
        Finding("", f"In {where}, {key} stands twice in different letter case, and the last counts", "Keep one.")
        for key, count in counts.items()
        if count > 1
    ]
