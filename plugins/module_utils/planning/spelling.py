"""Finds variables and groups that were meant to be Railyard's."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from ..errors import Finding
from ..records import GROUPS, REQUIRED_GROUPS
from ..text import closest

# A stray name with one of these is worth a warning. Other roles' prefixes, such as base_, are common words.
OWN_PREFIXES = ("railyard_", "slurm_", "munge_")
# Names from other Slurm tools and from habit, which are too far from ours to be found by likeness.
SYNONYMS = {
    "slurm_munge_key": "munge_key",
    "railyard_munge_key": "munge_key",
    "slurm_config": "slurm_conf",
    "slurm_cluster_name": "railyard_cluster_name",
    "railyard_users": "users_list",
    "slurm_users": "users_list",
    "slurm_prolog": "scripts_prolog",
    "slurm_epilog": "scripts_epilog",
}


def check_variables(names: Iterable[str], known: Collection[str]) -> tuple[list[Finding], list[Finding]]:
    """Returns problems (a near miss) and warnings (our prefix, but like nothing of ours)."""
    problems, warnings = [], []
    otherwise = "If it is your own, list it in preflight_foreign_variables."
    for name in sorted(set(names) - set(known)):
        # vault_munge_key and the like hold a value for the variable that they name.
        if name.startswith(("ansible_", "_", "vault_")):
            continue
        ours = name.lower().startswith(OWN_PREFIXES)
        meant = closest(name, [*known, *SYNONYMS], cutoff=0.8 if ours else 0.88)
        if meant:
            fix = f"Did you mean {SYNONYMS.get(meant, meant)}? {otherwise}"
            problems.append(Finding("", f"{name} is not a Railyard variable", fix))
        elif ours:
            warnings.append(Finding("", f"{name} is not a Railyard variable, and has no effect", otherwise))
    return problems, warnings


def check_groups(groups: dict[str, list[str]]) -> tuple[list[Finding], list[Finding]]:
    """Returns problems (a required group is empty) and warnings (an optional one seems misspelt)."""
    problems, warnings = [], []
    others = [name for name, hosts in groups.items() if hosts and name not in GROUPS]
    for group in GROUPS:
        if groups.get(group):
            continue
        similar = closest(group, others, cutoff=0.85)
        fix = f"Did you mean {group} where the inventory says {similar}?" if similar else "Put at least one host in it."
        if group in REQUIRED_GROUPS:
            problems.append(Finding("", f"The inventory has no host in the group {group}", fix))
        elif similar:
            warnings.append(Finding("", f"The group {similar} means nothing to Railyard", fix))
    return problems, warnings
