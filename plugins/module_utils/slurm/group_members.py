"""Who is in an account that lists Unix groups, as far as the directory's answers can be trusted."""

from __future__ import annotations

import grp
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from ..errors import some_of

LOGIN_NAME = re.compile(r"[a-z0-9_][a-z0-9_.@-]*")
Entries = list[dict[str, Any]]
Membership = tuple[str, str]


class Expansion(NamedTuple):
    # With login names in place of the groups.
    accounts: Entries
    # The (user, account) pairs that end because no group has that user any more.
    leavers: set[Membership]
    # Why somebody was not added or not removed.
    doubts: list[str]


def groups_of(account: Mapping[str, Any]) -> list[str]:
    return [name[1:] for name in account["users"] if name.startswith("@")]


def look_up(accounts: Entries) -> dict[str, list[str]]:
    """The members of each group that this host knows."""
    members = {}
    for name in {name for account in accounts for name in groups_of(account)}:
        with suppress(KeyError):
            members[name] = grp.getgrnam(name).gr_mem
    return members


def expand(
    accounts: Entries,
    members: Mapping[str, list[str]],
    current: Collection[Membership],
    locked: Collection[str],
    most_leavers: int,
) -> Expansion:
    """`current` holds the memberships that are still open to new jobs."""
    is_silent = not any(members.values())
    odd = {user for users in members.values() for user in users if not LOGIN_NAME.fullmatch(user)}
    doubts = [f"Slurm cannot take the names {some_of(sorted(odd))}, which are not in lower case"] if odd else []
    wanted: dict[str, list[str]] = {}
    leavers: set[Membership] = set()
    for account in filter(groups_of, accounts):
        name, groups = account["name"], groups_of(account)
        listed = [user for user in account["users"] if not user.startswith("@")]
        found = sorted({user for group in groups for user in members.get(group, [])} - odd - set(locked))
        wanted[name] = list(dict.fromkeys([*listed, *found]))
        absent = {user for user, of in current if of == name} - set(wanted[name]) - set(locked)
        if unknown := [group for group in groups if group not in members]:
            doubts.append(f"the controller finds no group {some_of(unknown)}, so nobody leaves account {name}")
        elif is_silent and absent:
            doubts.append(f"every group is empty, so nobody leaves account {name}")
        else:
            leavers |= {(user, name) for user in absent}
            continue
        wanted[name] += sorted(absent)
    if (count := len({user for user, _ in leavers})) > most_leavers:
        doubts.append(
            f"{count} users would leave their accounts at once, so none does until slurm_max_leavers allows it"
        )
        for user, name in sorted(leavers):
            wanted[name].append(user)
        leavers = set()
    return Expansion(
        [entry | {"users": wanted.get(entry["name"], entry["users"])} for entry in accounts], leavers, doubts
    )
