"""Logins from a directory, through SSSD."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TypedDict

from ...module_utils.errors import Finding, some_of
from ...module_utils.records import SSSD_CONF
from ...module_utils.slurm import group_members
from ...module_utils.text import HEADER, clean
from ..planning import host_checks, ssh_server, sssd, users
from ..planning.component import Component, Package
from ..planning.context import HostContext
from ..planning.entries import Command, File, Service, as_lines, file_or_absent
from ..planning.inputs import Inputs, Settings
from ..planning.shapes import GROUP_NAME, LABEL, Shape

SECRET_CONF = "/etc/sssd/conf.d/railyard-password.conf"
SUDOERS = "/etc/sudoers.d/railyard-directory"
# Debian keeps these for the system, such as slurm and nobody. A directory's range may span them if it uses none.
SYSTEM_IDS = range(60000, 65536)
# SSSD 2.10 makes its files readable by their group at each start. Older ones ignore such a file.
MODES = {("debian", "13"): "0640"}
ONE_LINE = Shape(r"[^\s](?:[^\x00-\x1f]*[^\s])?", "Give one line, without space at either end.")


class Plan(TypedDict):
    packages: list[str]
    files: list[File]
    # The role adds the password to this file's content. None where there is no password.
    secret: File | None
    commands: list[Command]
    services: list[Service]
    # Ids of this host's system that lie within the directory's range.
    system_ids: list[int]


def plan_host(context: HostContext) -> Plan | None:
    host, settings = context.host, context.inputs.settings
    if not settings["directory_enabled"]:
        return _turned_off() if SSSD_CONF in host.stack.get("hooks", []) else None
    if len(settings["directory_id_range"]) != 2:
        return None  # check_cluster_values has reported it.
    admins = settings["directory_admin_groups"]
    has_users = host.runs_jobs or context.inputs.is_login(host)
    only_runs_jobs = host.runs_jobs and not (context.inputs.is_login(host) or "slurm_controller" in host.groups)
    allowed = sorted({*admins, *(login_groups(settings) if has_users else [])})
    mode = MODES.get((host.machine["os"], host.machine["os_version"]), "0600")
    secret = File(
        path=SECRET_CONF, content=f"[domain/{settings['directory_domain']}]\nldap_default_authtok = ", mode=mode
    )
    # Under Match, so that other users keep the command of a cloud's own logins.
    keys = ["  AuthorizedKeysCommand /usr/bin/sss_ssh_authorizedkeys", "  AuthorizedKeysCommandUser nobody"]
    server, reload = ssh_server.drop_in(
        "railyard-directory", [f'Match Group "{",".join(allowed)}"', *keys] if allowed else []
    )
    sudoers = HEADER + as_lines([f'"%{group}" ALL=(ALL:ALL) NOPASSWD: ALL' for group in admins])
    low, high = settings["directory_id_range"]
    local_ids = {*chain(*host.status["user_ids"].values()), *host_checks.slurm_ids(context.inputs.stored)}
    return Plan(
        packages=[package.name for package in packages(context)],
        files=[
            File(path=SSSD_CONF, content=sssd.render(settings, allowed, only_runs_jobs), mode=mode),
            file_or_absent(
                sssd.CA_FILE, clean(settings["directory_ca"]).strip() + "\n" if settings["directory_ca"] else ""
            ),
            File(path=SUDOERS, content=sudoers, mode="0440", validate=["visudo", "-cf"]),
            _homes("session optional pam_mkhomedir.so umask=0077"),
            server,
            *([] if settings["directory_bind_dn"] else [File(path=SECRET_CONF, state="absent")]),
        ],
        secret=secret if settings["directory_bind_dn"] else None,
        commands=[reload],
        services=[Service(name="sssd", watch=[SSSD_CONF, SECRET_CONF, sssd.CA_FILE])],
        system_ids=sorted(number for number in local_ids if number in SYSTEM_IDS and low <= number <= high),
    )


def packages(context: HostContext) -> list[Package]:
    settings = context.inputs.settings
    names = [f"sssd-{settings['directory_type']}", "libnss-sss", "libpam-sss", "sudo"]
    return [Package(name) for name in names if settings["directory_enabled"]]


def check_cluster_values(inputs: Inputs) -> list[Finding]:
    settings = inputs.settings
    if not settings["directory_enabled"]:
        return []
    if problems := list(sssd.check_values(settings)):
        return problems
    if not (login_groups(settings) or settings["directory_admin_groups"]):
        problems.append(Finding("", "No group of the directory may log in", "Name one in directory_login_groups."))
    return [*problems, *_check_ids(inputs), *_check_operator(inputs)]


def login_groups(settings: Settings) -> set[str]:
    of_accounts = {name for account in settings["slurm_accounts"] for name in group_members.groups_of(account)}
    return {*settings["directory_login_groups"], *(of_accounts - {group["name"] for group in settings["users_groups"]})}


def _homes(rule: str) -> File:
    return File(path="/etc/pam.d/common-session", block=rule)


def _turned_off() -> Plan:
    """SSSD does not start again unless somebody else has configured it. Its own file goes last: that is the mark."""
    server, reload = ssh_server.drop_in("railyard-directory", [])
    stop = ["sh", "-c", 'rm "$0" && systemctl try-restart sssd', SSSD_CONF]
    return Plan(
        packages=[],
        files=[*(File(path=path, state="absent") for path in (SUDOERS, SECRET_CONF, sssd.CA_FILE)), _homes(""), server],
        secret=None,
        commands=[reload, Command(run=stop, unless=["test", "!", "-e", SSSD_CONF])],
        services=[],
        system_ids=[],
    )


def _check_ids(inputs: Inputs) -> Iterator[Finding]:
    """Two people with one id would own each other's files and jobs."""
    low, high = inputs.settings["directory_id_range"]

    def within(ids: Iterable[tuple[str, int]]) -> list[str]:
        return sorted(
            {f"{name} ({number})" for name, number in ids if low <= number <= high and number not in SYSTEM_IDS}
        )

    planned, groups, _ = users.plan_users(inputs.settings, inputs.stored)
    own = [
        *((user["name"], user["uid"]) for user in planned),
        *((each["name"], each["gid"]) for each in (*planned, *groups)),
    ]
    if inputs.stored and inputs.stored.cluster:
        own += [(name, ids[0]) for name, ids in inputs.stored.cluster["user_ids"].items()]
    if taken := within(own):
        fix = "Narrow the range, or give a new local user a uid outside it."
        yield Finding("", f"directory_id_range overlaps the ids that Railyard gives to {some_of(taken)}", fix)
    for host in inputs.hosts:
        local = [*((name, ids[0]) for name, ids in host.status["user_ids"].items()), *host.status["group_ids"].items()]
        if clashes := [each for each in within(local) if each not in taken]:
            fix = "Narrow the range, or change those local ids."
            yield Finding(host.inventory_name, f"directory_id_range overlaps its local {some_of(clashes)}", fix)


def _check_operator(inputs: Inputs) -> Iterator[Finding]:
    for host in inputs.hosts:
        name = host.status["sudo_user"] or "root"
        if name not in host.status["user_ids"]:
            cause = (
                f"This run connects as {name}, who is no local user, so a fault of the directory would shut them out"
            )
            yield Finding(host.inventory_name, cause, "Connect as a local administrator.")


COMPONENT = Component(
    plan_host=plan_host,
    packages=packages,
    cluster_wide=(
        *("directory_enabled", "directory_type", "directory_domain", "directory_uris", "directory_search_base"),
        *("directory_ca", "directory_bind_dn", "directory_bind_password", "directory_id_range"),
        *("directory_login_groups", "directory_admin_groups", "directory_options"),
    ),
    shapes={
        "directory_domain": LABEL,
        "directory_uris": Shape(r"ldaps?://[\w.-]+(:\d+)?/?", "Write each like ldaps://ldap.example.org."),
        "directory_search_base": ONE_LINE,
        "directory_bind_dn": ONE_LINE,
        "directory_bind_password": ONE_LINE._replace(is_secret=True),
        "directory_login_groups": GROUP_NAME,
        "directory_admin_groups": GROUP_NAME,
    },
    check_cluster_values=check_cluster_values,
)
