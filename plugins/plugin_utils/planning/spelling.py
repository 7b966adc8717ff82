"""Finds variables and groups that were meant to be Railyard's."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from difflib import SequenceMatcher

from ...module_utils.errors import Finding
from ...module_utils.records import GROUPS, REQUIRED_GROUPS, controller_group
from ...module_utils.text import closest

# Railyard's prefixes are its roles' names. These names share one only because it is an everyday word.
EVERYDAY_NAMES = frozenset(f"{word}_{end}" for word in ("base", "scripts") for end in ("dir", "path", "url", "domain"))
# Many inventories have names of their own that begin like these playbooks' variables, which site.yml never reads.
EVERYDAY_PREFIXES = ("report_", "support_")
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
    """Returns problems (a slip of the keyboard) and warnings (a prefix or likeness, as in other projects)."""
    problems, warnings = [], []
    otherwise = "If it is your own, list it in preflight_foreign_variables."
    ours = [name for name in known if not name.startswith(EVERYDAY_PREFIXES)]
    prefixes = {_first_word(name) for name in ours}
    for name in sorted(set(names) - set(known) - EVERYDAY_NAMES):
        # vault_munge_key and the like hold a value for the variable that they name.
        if name.startswith(("ansible_", "_", "vault_")):
            continue
        lower = name.lower()
        has_our_prefix = "_" in name and _first_word(lower) in prefixes
        meant = SYNONYMS.get(lower) or closest(name, ours, cutoff=0.8 if has_our_prefix else 0.88)
        fix = f"Did you mean {meant}? {otherwise}" if meant else otherwise
        if meant and (lower in SYNONYMS or lower.startswith("railyard_") or _is_slip(lower, meant)):
            problems.append(Finding("", f"{name} is not a Railyard variable", fix))
        elif meant or has_our_prefix:
            warnings.append(Finding("", f"{name} is not a Railyard variable, and has no effect", fix))
    return problems, warnings


def _is_slip(typed: str, meant: str) -> bool:
    """True when at most two letters differ, unless they make another program's name, as in firewalld."""
    if _first_word(typed) == _first_word(meant) + "d":
        return False
    shared = sum(block.size for block in SequenceMatcher(None, typed, meant).get_matching_blocks())
    return max(len(typed), len(meant)) - shared <= 2


def _first_word(name: str) -> str:
    return name.partition("_")[0]


def check_groups(groups: dict[str, list[str]]) -> tuple[list[Finding], list[Finding]]:
    """Returns problems (a required group is empty) and warnings (an optional one seems misspelt)."""
    problems, warnings = [], []
    others = [name for name, hosts in groups.items() if hosts and name not in GROUPS]
    for group in GROUPS:
        if groups.get(group):
            continue
        similar = closest(group, others, cutoff=0.85)
        fix = f"Did you mean {group} where the inventory says {similar}?" if similar else "Put at least one host in it."
        if group in (controller_group(groups), *REQUIRED_GROUPS):
            problems.append(Finding("", f"The inventory has no host in the group {group}", fix))
        elif similar:
            warnings.append(Finding("", f"The group {similar} means nothing to Railyard", fix))
    return problems, warnings
