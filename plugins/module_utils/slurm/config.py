"""The cluster-wide files, from the node records and the operator's settings."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from ..host.hosts_file import SLURM_COPY, render_table
from ..records import SPOT_NODES, Node
from ..text import HEADER
from ..topology import topology_conf
from . import kept_keys, private_tmp, submit_filter, syntax
from . import nodes as node_lines

SCRIPT_RUNNERS = "/usr/local/libexec/railyard"
# Configless Slurm gives every host the same plugstack.conf. What only some hosts have is named in this file of theirs.
HOST_PLUGSTACK = Path("/etc/railyard/plugstack-pyxis.conf")
STATE_DIRECTORY = "/var/lib/slurm/slurmctld"
BLOCK_SIZES_SINCE = [24, 5]
MEMORY_DEFAULTS = ("DefMemPerCPU", "DefMemPerGPU", "DefMemPerNode")
DEFAULT_PARTITIONS: list[dict[str, Any]] = [
    {"name": "gpu", "groups": ["gpu_nodes"], "default": True, "options": {}},
    {"name": "spot", "groups": [SPOT_NODES], "default": False, "options": {}},
    {"name": "cpu", "groups": ["cpu_nodes"], "default": False, "options": {}},
]
CGROUP_DEFAULTS = {
    "CgroupPlugin": "autodetect",
    "ConstrainCores": "yes",
    "ConstrainDevices": "yes",
    "ConstrainRAMSpace": "yes",
    "ConstrainSwapSpace": "yes",
}
# The database knows the slurm user by its socket, so there is no password to keep.
DBD_DEFAULTS = {
    "AuthType": "auth/munge",
    "DbdHost": "localhost",
    "SlurmUser": "slurm",
    "PidFile": "/run/slurmdbd/slurmdbd.pid",
    "StorageType": "accounting_storage/mysql",
    "StorageHost": "localhost",
    "StorageUser": "slurm",
    "StorageLoc": "slurm_acct_db",
}


class ClusterSettings(TypedDict):
    cluster_name: str
    controller_name: str
    controller_address: str
    # Each one's name and address, in the order in which they take over.
    standbys: dict[str, str]
    conf: dict[str, Any]
    cgroup_conf: dict[str, Any]
    partitions: list[dict[str, Any]]
    # The groups of hosts in the inventory. They outrank the groups in a record, which may be older.
    groups_by_host: dict[str, list[str]]
    enforce_accounts: bool
    config_overrides: bool
    controller_prolog: bool
    controller_epilog: bool
    topology: bool
    plugstack: list[str]
    # The controller's Slurm release. None while only the operator's repository knows it.
    release: list[int] | None
    # The uid of each user whose jobs submit_filter refuses.
    locked_users: dict[str, int]
    # Where the nodes keep each job's own /tmp. None where jobs share the node's.
    private_tmp_directory: NotRequired[str | None]
    refuse_impossible_jobs: NotRequired[bool]
    # When used GPU hours are set back to zero. None where there is no budget.
    budget_period: NotRequired[str | None]
    preemption: NotRequired[bool]


def render(nodes: Mapping[str, Node], settings: ClusterSettings) -> dict[str, str]:
    """The content of each file in /etc/slurm."""
    compute = [node for _, node in sorted(nodes.items()) if node["definition"]]
    general = general_settings(compute, settings)
    extra_lines = {key: general.pop(key) for key in list(general) if key.lower() in syntax.LINE_KEYS}
    node_defaults, extra_nodes = kept_keys.split_node_defaults(syntax.items(extra_lines, "NodeName"))
    if node_defaults:
        extra_lines = syntax.merge(extra_lines, {"NodeName": extra_nodes})
    slurm_conf = [
        *syntax.lines(general),
        f"Include {SLURM_COPY}",
        "",
        *syntax.lines({"NodeName": node_defaults}),
        *(_node_line(node, syntax.merge({"NodeAddr": node["address"]}, node["definition"])) for node in compute),
        *syntax.lines(extra_lines),
        "",
        *_partition_lines(compute, settings),
    ]
    # Named files work on every build; autodetection needs one with NVML.
    gres_conf = ["AutoDetect=off", *(_node_line(node, gres) for node in compute for gres in node["gres"])]
    tmp_directory = settings.get("private_tmp_directory")
    return {
        "slurm.conf": _file(slurm_conf),
        "gres.conf": _file(gres_conf),
        "cgroup.conf": _file(syntax.lines(syntax.merge(CGROUP_DEFAULTS, settings["cgroup_conf"]))),
        "plugstack.conf": _file([f"include {HOST_PLUGSTACK}", *settings["plugstack"]]),
        SLURM_COPY: hosts_table(nodes),
        **_topology_file(compute, settings, syntax.get(general, "TopologyPlugin")),
        **({private_tmp.FILE: _file(private_tmp.lines(tmp_directory))} if tmp_directory else {}),
        **({submit_filter.FILE: submit_filter.render(locked)} if (locked := settings.get("locked_users")) else {}),
    }


def state_directory(conf: Mapping[str, object]) -> str:
    return syntax.get(conf, "StateSaveLocation") or STATE_DIRECTORY


def conf_server(settings: ClusterSettings) -> str:
    port = syntax.get(settings["conf"], "SlurmctldPort").partition("-")[0] or 6817
    return ",".join(f"{address}:{port}" for address in _controllers(settings).values())


def _controllers(settings: ClusterSettings) -> dict[str, str]:
    return {settings["controller_name"]: settings["controller_address"], **settings["standbys"]}


def render_dbd_conf(overrides: Mapping[str, object]) -> str:
    return _file(syntax.lines(syntax.merge(DBD_DEFAULTS, overrides)))


def hosts_table(nodes: Mapping[str, Node]) -> str:
    def names(node: Node) -> list[str]:
        full_name = node["inventory_name"].lower()
        return [full_name, node["name"]] if full_name.startswith(node["name"] + ".") else [node["name"]]

    ordered = [node for _, node in sorted(nodes.items())]
    keys = [(node["address"], key) for node in ordered if (key := node.get("ssh_host_key"))]
    return render_table([(node["address"], names(node)) for node in ordered], keys)


def general_settings(compute: list[Node], settings: ClusterSettings) -> dict[str, object]:
    return kept_keys.combine(own_settings(compute, settings), settings["conf"], settings.get("release"))


def own_settings(compute: list[Node], settings: ClusterSettings) -> dict[str, object]:
    """What Railyard sets in slurm.conf, before the operator's keys."""
    gpu_types = sorted({gres["Type"] for node in compute for gres in node["gres"]})
    defaults: dict[str, object] = {
        "ClusterName": settings["cluster_name"],
        "SlurmctldHost": [f"{name}({address})" for name, address in _controllers(settings).items()],
        "SlurmUser": "slurm",
        "AuthType": "auth/munge",
        "StateSaveLocation": STATE_DIRECTORY,
        "SlurmdSpoolDir": "/var/lib/slurm/slurmd",
        "SlurmctldPidFile": "/run/slurmctld/slurmctld.pid",
        "SlurmdParameters": "config_overrides" if settings["config_overrides"] else None,
        "ReturnToService": 2,
        "RebootProgram": "/usr/sbin/reboot",
        # A GPU server takes many minutes to boot, and Slurm would give up on it after one.
        "ResumeTimeout": 1200,
        # A job that holds much GPU memory can take minutes to die.
        "UnkillableStepTimeout": 300,
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_Core_Memory",
        "GresTypes": "gpu",
        "TopologyPlugin": _topology_plugin(compute, settings),
        "ProctrackType": "proctrack/cgroup",
        "TaskPlugin": "task/cgroup,task/affinity",
        # Otherwise slurmd is confined to the very cores that a storage client keeps busy.
        "TaskPluginParam": "SlurmdOffSpec"
        if any(syntax.get(node["definition"], "CpuSpecList") for node in compute)
        else None,
        "JobAcctGatherType": "jobacct_gather/cgroup",
        # Otherwise a job inherits the login node's limit, and RDMA cannot pin its memory.
        "PropagateResourceLimitsExcept": "MEMLOCK",
        "PrologFlags": "Contain",
        # A job that a sick node turns away goes to another, instead of waiting for an administrator.
        "SchedulerParameters": "nohold_on_prolog_fail",
        "Prolog": f"{SCRIPT_RUNNERS}/prolog",
        "Epilog": f"{SCRIPT_RUNNERS}/epilog",
        "PrologSlurmctld": f"{SCRIPT_RUNNERS}/controller_prolog" if settings["controller_prolog"] else None,
        "EpilogSlurmctld": f"{SCRIPT_RUNNERS}/controller_epilog" if settings["controller_epilog"] else None,
        "AccountingStorageType": "accounting_storage/slurmdbd",
        "AccountingStorageHost": settings["controller_address"],
        "AccountingStorageTRES": ["gres/gpu", *(f"gres/gpu:{kind}" for kind in gpu_types)],
        "AccountingStorageEnforce": "associations,limits,qos" if settings["enforce_accounts"] else None,
        "PriorityType": "priority/multifactor",
        "PriorityWeightAge": 1000,
        "PriorityWeightFairshare": 10000,
        "PriorityWeightQOS": 10000,
        "JobSubmitPlugins": "lua" if settings.get("locked_users") else None,
        private_tmp.KEY: private_tmp.PLUGIN if settings.get("private_tmp_directory") else None,
        "EnforcePartLimits": "ANY" if settings.get("refuse_impossible_jobs") else None,
    }
    if period := settings.get("budget_period"):
        # With safe, a job starts only if the budget covers its time limit. Without it, Slurm kills jobs half way.
        defaults["AccountingStorageEnforce"] = "associations,limits,qos,safe"
        defaults |= {"PriorityDecayHalfLife": 0, "PriorityUsageResetPeriod": period.upper()}
    if settings.get("preemption"):
        # A suspended job would keep its GPUs' memory.
        defaults |= {"PreemptType": "preempt/qos", "PreemptMode": "REQUEUE"}
    if compute and not _sets_memory(settings["conf"]):
        # With no default, a job that names neither GPUs nor memory takes all of a node's memory.
        defaults["DefMemPerCPU"] = _memory_per_cpu(compute)
    return syntax.merge(defaults, {})


def _topology_plugin(compute: list[Node], settings: ClusterSettings) -> str | None:
    if settings["topology"] and any(node["nvlink_domain"] for node in compute):
        return "topology/block"
    return "topology/tree" if settings["topology"] and any(node["switches"] for node in compute) else None


def _topology_file(compute: list[Node], settings: ClusterSettings, plugin: str) -> dict[str, str]:
    """Where Railyard knows no node's place, a topology.conf of the operator's own is left alone."""
    if not _topology_plugin(compute, settings):
        return {}
    if plugin.endswith("block"):
        with_sizes = (settings.get("release") or BLOCK_SIZES_SINCE) >= BLOCK_SIZES_SINCE
        blocks = {node["name"]: node["nvlink_domain"] for node in compute}
        return {"topology.conf": _file(topology_conf.block_lines(blocks, with_sizes))}
    if plugin.endswith("tree"):
        return {"topology.conf": _file(topology_conf.tree_lines({node["name"]: node["switches"] for node in compute}))}
    return {}


def _node_line(node: Node, settings: Mapping[str, object]) -> str:
    # Sorted, so that a record gives the same line whether it is fresh or has been through the store.
    ordered = sorted(settings.items(), key=lambda item: (item[0] not in ("NodeAddr", "Name", "Type"), item[0]))
    return syntax.line("NodeName", node["name"], dict(ordered))


def _partition_lines(compute: list[Node], settings: ClusterSettings) -> list[str]:
    declared = settings["partitions"]
    partitions = declared or DEFAULT_PARTITIONS
    default = next((partition for partition in partitions if partition["default"]), partitions[0])
    groups_of = {
        node["name"]: set(settings["groups_by_host"].get(node["inventory_name"], node["groups"])) for node in compute
    }
    if not declared:
        # A job lands on a node that may be taken back only by asking for one, unless there is no other kind.
        groups_of = {name: {SPOT_NODES} if SPOT_NODES in groups else groups for name, groups in groups_of.items()}
        present = set().union(*groups_of.values())
        default = partitions[1] if SPOT_NODES in present and "gpu_nodes" not in present else default
    lines = []
    for partition in partitions:
        members = [node for node in compute if groups_of[node["name"]].intersection(partition["groups"])]
        if members or declared or partition is default:
            defaults = {
                "Nodes": [node["name"] for node in members],
                "Default": partition is default,
                **_job_defaults(members, settings["conf"], partition["options"]),
            }
            lines.append(syntax.line("PartitionName", partition["name"], syntax.merge(defaults, partition["options"])))
    return lines


def _job_defaults(members: list[Node], conf: Mapping[str, object], options: Mapping[str, object]) -> dict[str, object]:
    """Each GPU brings its share of the smallest node, so a job that takes every GPU still fits."""
    with_gpus = [node for node in members if node_lines.gpu_count(node)]
    defaults: dict[str, object] = {}
    if with_gpus and not syntax.mentions(conf, "DefCpuPerGPU"):
        defaults["DefCpuPerGPU"] = min(map(node_lines.cpus_per_gpu, with_gpus)) or None
    if with_gpus:
        # Fair share then follows GPU time, not the CPUs that came with it.
        defaults["TRESBillingWeights"] = "CPU=1,GRES/gpu=" + str(max(1, *map(node_lines.cpus_per_gpu, with_gpus)) * 10)
    if members and not _sets_memory(conf) and not _sets_memory(options):
        if with_gpus:
            shares = (node_lines.usable_memory(node) // node_lines.gpu_count(node) for node in with_gpus)
            defaults["DefMemPerGPU"] = min(shares)
        else:
            defaults["DefMemPerCPU"] = _memory_per_cpu(members)
    return defaults


def _memory_per_cpu(nodes: list[Node]) -> int:
    return max(1, min(node_lines.usable_memory(node) // max(1, node_lines.usable_cpus(node)) for node in nodes))


def _sets_memory(settings: Mapping[str, object]) -> bool:
    """Whether the settings have a memory default. Slurm allows only one kind of them in a place."""
    return any(syntax.get(settings, key) for key in MEMORY_DEFAULTS)


def _file(lines: list[str]) -> str:
    return HEADER + "".join(f"{line}\n" for line in lines)
