"""Users, their keys, and ids that are the same on every host."""

from __future__ import annotations

import base64
import binascii
import itertools
import re
from collections import Counter
from typing import Any

from ...module_utils.errors import Finding, some_of
from ...module_utils.host.accounts import Group, User
from ...module_utils.text import clean
from .inputs import Host, Settings, StoredState

USER_NAME = re.compile(r"[a-z_][a-z0-9_.-]{0,31}")
FIRST_ID = 20000
LOWEST_ID, HIGHEST_ID = 1000, 2**32 - 3
RESERVED_NAMES = ("root", "slurm", "munge", "mysql", "nobody")


def parse_key(line: str) -> tuple[str, bytes] | None:
    """Returns the options and the key of a line of authorized_keys, or None if the key is cut short or missing."""
    words = line.split()
    for position, (kind, data) in enumerate(itertools.pairwise(words)):
        try:
            blob = base64.b64decode(data, validate=True)
        except (binascii.Error, ValueError):
            continue
        if blob.startswith(len(kind).to_bytes(4, "big") + kind.encode()) and len(blob) >= 51:
            return " ".join(words[:position]), blob
    return None


def is_public_key(line: str) -> bool:
    return parse_key(line) is not None and line.replace("\t", " ").isprintable()


def key_lines(texts: list[str]) -> list[str]:
    lines = (line.strip() for text in texts for line in clean(text).split("\n"))
    return list(dict.fromkeys(line for line in lines if line and not line.startswith("#")))


def plan_users(settings: Settings, stored: StoredState | None) -> tuple[list[User], list[Group], list[Finding]]:
    """Ids depend only on the variables and the controller, so every slice of a run picks the same ones."""
    if not settings["users_enabled"]:
        return [], [], []
    entries, group_entries = settings["users_list"], settings["users_groups"]
    problems = _check_entries(entries, group_entries)
    cluster = stored.cluster if stored else None
    user_ids = (stored.status["user_ids"] if stored else {}) | (cluster["user_ids"] if cluster else {})
    group_ids = (stored.status["group_ids"] if stored else {}) | (cluster["group_ids"] if cluster else {})
    taken = {*itertools.chain(*user_ids.values()), *group_ids.values()}
    taken |= {entry["uid"] for entry in entries} | {entry["gid"] for entry in [*entries, *group_entries]}
    free = (number for number in itertools.count(FIRST_ID) if number not in taken)

    def settle(path: str, declared: int | None, known: int | None, otherwise: int | None = None) -> int:
        if declared is not None and known is not None and declared != known:
            problems.append(
                Finding("", f"{path} is {declared}, but the cluster has {known}", "Files carry the old id: keep it.")
            )
        return next(number for number in itertools.chain([known, declared, otherwise], free) if number is not None)

    groups = [
        Group(
            name=e["name"],
            gid=settle(f"The gid of {e['name']}", e["gid"], group_ids.get(e["name"])),
            members=e["members"],
        )
        for e in group_entries
    ]
    users = []
    for entry in entries:
        name = entry["name"]
        known: list[Any] = user_ids.get(name, [None, None])
        uid = settle(f"The uid of {name}", entry["uid"], known[0])
        gid = settle(f"The gid of {name}", entry["gid"], known[1], otherwise=uid)
        locked = entry["locked"] or entry["offboarded"]
        keys = [] if locked else key_lines(entry["ssh_keys"])
        users.append(
            User(
                name=name,
                uid=uid,
                gid=gid,
                shell=entry["shell"],
                ssh_keys=keys,
                admin=entry["admin"] and not locked,
                locked=locked,
            )
        )
    remembered = {name: ids[0] for name, ids in (cluster["user_ids"] if cluster else {}).items()}
    uids = remembered | {user["name"]: user["uid"] for user in users}
    for kind, ids in (("uid", uids), ("gid", {group["name"]: group["gid"] for group in groups})):
        for number in _repeated(list(ids.values())):
            names = some_of([name for name in ids if ids[name] == number])
            problems.append(Finding("", f"{names} share the {kind} {number}", "Give each its own."))
    return users, groups, problems


def check_host(host: Host, users: list[User], groups: list[Group]) -> list[Finding]:
    found = []
    local_users, local_groups = host.status["user_ids"], host.status["group_ids"]
    user_of = {ids[0]: name for name, ids in local_users.items()}
    group_of = {gid: name for name, gid in local_groups.items()}
    fix = "Change the local account with usermod or groupmod, or choose other ids or names."
    for user in users:
        name, ids = user["name"], [user["uid"], user["gid"]]
        if local_users.get(name, ids) != ids:
            found.append(
                Finding(host.inventory_name, f"Its user {name} has the ids {local_users[name]}, not {ids}", fix)
            )
        elif user_of.get(user["uid"], name) != name:
            cause = f"The uid {user['uid']} of {name} belongs to {user_of[user['uid']]} here"
            found.append(Finding(host.inventory_name, cause, fix))
        elif name not in local_users and name in local_groups and user["gid"] not in group_of:
            found.append(
                Finding(host.inventory_name, f"It has a group {name} with another gid than {user['gid']}", fix)
            )
    for group in groups:
        name, gid = group["name"], group["gid"]
        if local_groups.get(name, gid) != gid or group_of.get(gid, name) != name:
            found.append(Finding(host.inventory_name, f"The group {name} cannot have the gid {gid} here", fix))
    return found


def forgotten_users(settings: Settings, stored: StoredState | None) -> list[Finding]:
    if not (settings["users_enabled"] and stored and stored.cluster):
        return []
    gone = sorted(stored.cluster["user_ids"].keys() - {entry["name"] for entry in settings["users_list"]})
    names = [name for name in gone if name in stored.status["user_ids"]]
    fix = "To end their access, list them with locked: true."
    return (
        [
            Finding(
                "",
                f"users_list no longer has {some_of(names)}, who keep their accounts and keys, but not Railyard's sudo",
                fix,
            )
        ]
        if names
        else []
    )


def _check_entries(entries: list[dict[str, Any]], groups: list[dict[str, Any]]) -> list[Finding]:
    problems = []
    names = [entry["name"] for entry in entries]
    for name in _repeated(names + [group["name"] for group in groups]):
        problems.append(Finding("", f"{name} stands twice in users_list and users_groups", "Keep one entry."))
    for entry in [*entries, *groups]:
        name = entry["name"]
        if not USER_NAME.fullmatch(name) or name in RESERVED_NAMES:
            fix = (
                "Use up to 32 lower-case letters, digits, dots, hyphens and underscores, and no system account's name."
            )
            problems.append(Finding("", f"{name!r} cannot be the name of a user or group", fix))
        if any(entry.get(key) is not None and not LOWEST_ID <= entry[key] <= HIGHEST_ID for key in ("uid", "gid")):
            problems.append(Finding("", f"An id of {name} is out of range", f"Choose {LOWEST_ID} to {HIGHEST_ID}."))
    for entry in entries:
        if entry["shell"] and not re.fullmatch(r"/[\w/.+-]+", entry["shell"]):
            problems.append(Finding("", f"The shell of {entry['name']} is not a path", "Write one such as /bin/bash."))
        if not all(map(is_public_key, key_lines(entry["ssh_keys"]))):
            fix = "Give the content of the .pub file, each key on one line."
            problems.append(Finding("", f"ssh_keys of {entry['name']} holds something that is not a public key", fix))
    for group in groups:
        if strangers := sorted(set(group["members"]) - set(names)):
            cause = f"The group {group['name']} has members who are not in users_list: {some_of(strangers)}"
            problems.append(Finding("", cause, "Add them there."))
    return problems


def _repeated(items: list[Any]) -> list[Any]:
    return [item for item, count in Counter(items).items() if count > 1]
