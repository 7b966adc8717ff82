"""The commands that bring local users and groups to their declared state."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple, TypedDict

# sshd refuses an expired account even with a valid key; a locked password alone would not stop it.
EXPIRED = "1"


class User(TypedDict):
    name: str
    uid: int
    gid: int
    shell: str | None
    ssh_keys: list[str]
    admin: bool
    locked: bool


class Group(TypedDict):
    name: str
    gid: int
    members: list[str]


class Databases(NamedTuple):
    """The rows of /etc/passwd, /etc/group and /etc/shadow, by name."""

    passwd: dict[str, list[str]]
    group: dict[str, list[str]]
    shadow: dict[str, list[str]]

    @classmethod
    def read(cls) -> Databases:
        def rows(name: str) -> dict[str, list[str]]:
            lines = Path("/etc", name).read_text(errors="replace").splitlines()
            return {row[0]: row for row in (line.split(":") for line in lines) if len(row) > 3}

        return cls(rows("passwd"), rows("group"), rows("shadow"))


def account_commands(users: list[User], groups: list[Group], now: Databases) -> list[list[str]]:
    """Returns the commands that create or update these users and groups. None removes a user, a group or a home."""
    commands = [
        ["groupadd", "--gid", str(group["gid"]), group["name"]] for group in groups if group["name"] not in now.group
    ]
    gids = {row[2] for row in now.group.values()} | {str(group["gid"]) for group in groups}
    for user in users:
        name, gid = user["name"], str(user["gid"])
        if name not in now.passwd:
            if gid not in gids:
                commands.append(["groupadd", "--gid", gid, name])
                gids.add(gid)
            options = ["--uid", str(user["uid"]), "--gid", gid, "--shell", user["shell"] or "/bin/bash"]
            commands.append(["useradd", *options, "--no-create-home", "--no-log-init", "--password", "*", name])
        elif user["shell"] and now.passwd[name][6] != user["shell"]:
            commands.append(["usermod", "--shell", user["shell"], name])
        if user["locked"] != (name in now.shadow and now.shadow[name][7] == EXPIRED):
            commands.append(["usermod", "--expiredate", EXPIRED if user["locked"] else "", name])
    managed = {user["name"] for user in users}
    for group in groups:
        members = set(now.group[group["name"]][3].split(",")) if group["name"] in now.group else set()
        wanted = set(group["members"])
        commands += [["gpasswd", "--add", name, group["name"]] for name in sorted(wanted - members)]
        commands += [["gpasswd", "--delete", name, group["name"]] for name in sorted((members & managed) - wanted)]
    return commands
