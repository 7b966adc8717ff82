"""Joins the operator's keys of slurm.conf to Railyard's, keeping both wherever Slurm can take both."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import takewhile

from . import syntax

# Lists of independent words. The operator's are added to Railyard's.
ADDITIVE = (
    *("SchedulerParameters", "SlurmdParameters", "TaskPluginParam", "JobSubmitPlugins"),
    *("GresTypes", "AccountingStorageTRES", "PropagateResourceLimitsExcept"),
)
HOOKS = ("Prolog", "Epilog", "PrologSlurmctld", "EpilogSlurmctld")
# Slurm 23.11 takes only the last line of a hook.
SEVERAL_HOOKS_SINCE = [24, 11]
# The keys that NodeName=DEFAULT may set for Railyard's nodes. Resources are not among them: those must be in a
# node's own record, so that the node is drained when they change.
SHARED_NODE_KEYS = frozenset(("weight", "state", "reason", "comment", "extra", "cpubind"))


def combine(own: Mapping[str, object], conf: Mapping[str, object], release: list[int] | None) -> dict[str, object]:
    """Merges `conf` over Railyard's `own` keys. A null removes a key, and the planner reports what that loses."""
    joined = [*ADDITIVE, *(HOOKS if takes_several_hooks(release) else ())]
    kept: dict[str, object] = {
        key: _union(syntax.items(own, key), syntax.items(conf, key))
        for key in joined
        # These two words stand for the whole list.
        if key in own and syntax.items(conf, key) and not syntax.flags(conf, key) & {"all", "none"}
    }
    if syntax.get(conf, "PropagateResourceLimits") and not syntax.get(conf, "PropagateResourceLimitsExcept"):
        # Slurm ignores the first beside the second.
        kept["PropagateResourceLimitsExcept"] = None
    # Without this no node has a configuration at all.
    kept["SlurmctldParameters"] = _union(["enable_configless"], syntax.items(conf, "SlurmctldParameters"))
    return syntax.merge(syntax.merge(own, conf), kept)


def takes_several_hooks(release: list[int] | None) -> bool:
    return release is None or release >= SEVERAL_HOOKS_SINCE


def split_node_defaults(lines: list[str]) -> tuple[list[str], list[str]]:
    """The operator's NodeName lines that go before Railyard's nodes, and the rest. DEFAULT affects only later lines."""

    def is_shared(line: str) -> bool:
        return is_default(line) and SHARED_NODE_KEYS.issuperset(key.lower() for key in syntax.keys_in(line))

    first = list(takewhile(is_shared, lines))
    return first, lines[len(first) :]


def is_default(line: str) -> bool:
    return line.split()[0].strip('"').upper() == "DEFAULT"


def _union(own: list[str], theirs: list[str]) -> list[str]:
    """Railyard's come first, unless the operator has placed them."""
    placed = {item.lower() for item in theirs}
    return [*(item for item in own if item.lower() not in placed), *theirs]
