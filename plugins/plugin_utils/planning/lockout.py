"""Refuses a change of users that would shut out the operator who makes it."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import PurePosixPath

from ...module_utils.errors import Finding
from ...module_utils.host.accounts import Group, User
from ...module_utils.host.operator_access import LOCAL
from ...module_utils.records import OperatorAccess
from .inputs import Host
from .users import parse_key

# /etc/shells also lists programs, such as tmux and rbash, through which Ansible cannot work.
WORKING_SHELLS = frozenset(("sh", "bash", "dash", "zsh", "ksh", "mksh", "csh", "tcsh", "fish"))
AS_ANOTHER = "Undo that, or connect as another administrator."


def check(host: Host, users: list[User], groups: list[Group]) -> list[Finding]:
    access = host.status.get("operator")
    name = access["name"] if access else host.status["sudo_user"] or host.remote_user
    entry = next((user for user in users if user["name"] == name), None)
    if entry and entry["locked"]:
        return [Finding("", f"users_list locks {name}, as whom this run connects", "Connect as another administrator.")]
    if not access:
        return []
    losses = list(_sudo(access, entry))
    if entry:
        losses += [*_groups(access, entry, groups), *_shell(access, entry), *_keys(access, entry)]
    return [Finding(host.inventory_name, f"This run connects as {name}, and {loss}", fix) for loss, fix in losses]


def _sudo(access: OperatorAccess, entry: User | None) -> Iterator[tuple[str, str]]:
    if access["is_railyard_admin"] and not access["has_other_sudo"] and not (entry and entry["admin"]):
        yield (
            "users_list would take their sudo away",
            "List them with admin: true, or connect as another administrator.",
        )


def _groups(access: OperatorAccess, entry: User, groups: list[Group]) -> Iterator[tuple[str, str]]:
    def is_named(group: Group, patterns: list[str]) -> bool:
        return any(fnmatch(group["name"], pattern) for pattern in patterns)

    for group in groups:
        was_member = group["name"] in access["groups"]
        is_member = entry["name"] in group["members"] or group["gid"] == entry["gid"]
        if was_member and not is_member and is_named(group, access["allowed_names"]):
            yield f"users_groups would take them out of {group['name']}, which sudo or sshd goes by", AS_ANOTHER
        if is_member and not was_member and is_named(group, access["denied_names"]):
            yield f"users_groups would put them into {group['name']}, which is refused access", AS_ANOTHER


def _shell(access: OperatorAccess, entry: User) -> Iterator[tuple[str, str]]:
    shell = entry["shell"] or access["shell"]
    works = shell in access["installed_shells"] and PurePosixPath(shell).name in WORKING_SHELLS
    if shell != access["shell"] and not works:
        yield (
            f"users_list would give them {shell}, which is no installed login shell",
            "Install it first, or choose another.",
        )


def _keys(access: OperatorAccess, entry: User) -> Iterator[tuple[str, str]]:
    before = _options_by_fingerprint([*access["managed_keys"], *access["own_keys"]])
    after = _options_by_fingerprint([*entry["ssh_keys"], *access["own_keys"]])
    # New options, such as from= or command=, can shut a key out as well as its removal.
    lost = {key for key, options in before.items() if after.get(key) not in ("", options)}
    login = access["login"]
    if login in lost:
        fix = "Add the new key beside it, connect with that one, and then remove the old."
        yield f"users_list would remove or restrict the key that it uses ({login})", fix
    elif lost and login is None:
        yield "users_list would remove or restrict a key, and sshd's log does not say which one is in use", AS_ANOTHER
    elif lost and login == LOCAL and not after:
        yield "users_list would remove their last SSH key", AS_ANOTHER


def _options_by_fingerprint(lines: list[str]) -> dict[str, str]:
    """sshd takes the first line that has the key."""
    keys = filter(None, map(parse_key, reversed(lines)))
    return {
        "SHA256:" + base64.b64encode(hashlib.sha256(blob).digest()).decode().rstrip("="): options
        for options, blob in keys
    }
