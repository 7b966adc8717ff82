"""A change of users never shuts out the operator who makes it."""

import subprocess

import pytest
from builders import controller, gpu_nodes, plan, public_key

from plugins.module_utils.host import operator_access
from plugins.module_utils.text import with_block

USED, SPARE = public_key(b"u"), public_key(b"s")
ADMIN = {"name": "ops", "admin": True, "ssh_keys": [USED, SPARE]}


@pytest.fixture(scope="module")
def refusal():
    shown = subprocess.run(["ssh-keygen", "-lf", "-"], input=USED, text=True, capture_output=True, check=True)
    usual = {
        "name": "ops",
        "uid": 20000,
        "shell": "/bin/bash",
        "installed_shells": ["/bin/bash", "/bin/dash", "/usr/bin/tmux"],
        "is_railyard_admin": True,
        "has_other_sudo": False,
        "groups": ["ops", "staff", "datasets"],
        "allowed_names": ["sta*"],
        "denied_names": ["banned"],
        "managed_keys": [USED, SPARE],
        "own_keys": [],
        "login": shown.stdout.split()[1],
    }

    def problems(users, access=None, **variables):
        hosts = [controller(), *gpu_nodes(1, state={"operator": usual | (access or {})})]
        return "\n".join(plan(hosts, users_list=users, **variables)["problems"])

    return problems


@pytest.mark.parametrize(
    ("users", "cause"),
    [
        ([], "sudo"),
        ([ADMIN | {"admin": False}], "sudo"),
        ([ADMIN | {"locked": True}], "locks ops"),
        ([ADMIN | {"ssh_keys": []}], "the key that it uses"),
        ([ADMIN | {"ssh_keys": [SPARE]}], "the key that it uses"),
        ([ADMIN | {"ssh_keys": [f'command="true" {USED}', USED]}], "the key that it uses"),
        ([ADMIN | {"shell": "/usr/sbin/nologin"}], "login shell"),
        ([ADMIN | {"shell": "/bin/zsh"}], "login shell"),
        ([ADMIN | {"shell": "/usr/bin/tmux"}], "login shell"),
    ],
)
def test_changes_of_the_operators_entry_are_refused(refusal, users, cause):
    assert cause in refusal(users)


@pytest.mark.parametrize("group", [{"name": "staff"}, {"name": "banned", "members": ["ops"]}])
def test_changes_of_a_group_that_governs_access_are_refused(refusal, group):
    assert group["name"] in refusal([ADMIN], users_groups=[group])


def test_a_key_stays_when_the_log_does_not_say_which_is_in_use(refusal):
    assert "does not say" in refusal([ADMIN | {"ssh_keys": [USED]}], {"login": None})
    assert not refusal([ADMIN], {"login": None})


def test_an_operator_at_the_console_keeps_a_key(refusal):
    assert "last SSH key" in refusal([ADMIN | {"ssh_keys": []}], {"login": "local"})
    assert not refusal([ADMIN | {"ssh_keys": [SPARE]}], {"login": "local"})


def test_changes_that_leave_a_way_in_pass(refusal):
    assert not refusal([ADMIN | {"ssh_keys": [USED.replace("comment", "laptop")], "shell": "/bin/dash"}])
    assert not refusal([ADMIN | {"ssh_keys": []}], {"own_keys": [USED]})
    assert not refusal([], {"has_other_sudo": True})
    assert not refusal([], users_enabled=False)
    assert not refusal([ADMIN], users_groups=[{"name": "datasets"}])


def test_only_a_full_grant_without_a_password_counts():
    rules = ["(ALL : ALL) ALL", "(root) NOPASSWD: /bin/ls", "(backup) NOPASSWD: ALL", "(ALL : ALL) NOPASSWD: ALL"]
    assert operator_access.count_full_grants("".join(f"    {rule}\n" for rule in rules)) == 1


@pytest.mark.parametrize(
    ("message", "login"),
    [
        ("Accepted publickey for ops from 192.0.2.9 port 5 ssh2: ED25519 SHA256:abc\n", "SHA256:abc"),
        ("Accepted password for ops from 192.0.2.9 port 5 ssh2\n", "no key"),
        ("Accepted keyboard-interactive/pam for ops from 192.0.2.9 port 5 ssh2\n", None),
        ("", None),
    ],
)
def test_sshds_line_names_the_key(message, login):
    assert operator_access.login_in(message) == login


def test_the_users_own_keys_are_told_from_railyards():
    assert operator_access.split_keys(with_block(f"# old\n{SPARE}\n", USED)) == ([USED], [SPARE])
    assert operator_access.split_keys(SPARE) == ([], [SPARE])
