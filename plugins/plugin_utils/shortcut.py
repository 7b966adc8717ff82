"""When railyard.gpu.ensure may trust what discovery has just checked, and make no trip of its own."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils.records import GROUPS, NODE_GROUPS
from .variables import ROLES, digest_of, plain

# Railyard's own playbooks set this. In any other, a task between discovery and `ensure` could change the host unseen.
OWN_PLAYBOOK = "railyard_own_playbook"
# The fact that holds the clock of the discovery after which something changed on the host.
TOUCHED = "railyard_touched_after"


ROLES_DIGEST = digest_of([path.read_text() for path in sorted(ROLES.glob("*/tasks/*.yml"))])


def generation(variables: Mapping[str, Any], settings: Mapping[str, Any], variables_digest: str) -> str | None:
    """None when the shortcut is off. Otherwise it changes with the variables and groups that decide which tasks run.

    A host checks only the declarations of the present generation, so that of a task which no longer runs is dropped.
    """
    has_own_roles_between = any(
        settings[f"railyard_roles_{point}"] for point in ("first", "before_users", "before_slurm")
    )
    if not (variables.get(OWN_PLAYBOOK) and settings["preflight_shortcut"]) or has_own_roles_between:
        return None
    servers = {name: variables["groups"].get(name) for name in GROUPS if name not in NODE_GROUPS}
    return digest_of(plain([ROLES_DIGEST, variables_digest, servers, variables["group_names"]]))


def still_holds(variables: Mapping[str, Any], task_digest: str) -> bool:
    discovered = variables["preflight_discovered"]
    is_untouched = variables["ansible_facts"].get(TOUCHED) != discovered["status"]["clock"]
    return is_untouched and task_digest in discovered["holding"]
