import pytest
from builders import controller, gpu_nodes, host, memory, plan, public_key
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.host.accounts import Databases, account_commands

NAMES = st.lists(st.sampled_from(["a", "b", "c", "d", "e"]), unique=True)


def plan_users(users, remembered=None, **variables):
    return plan([controller(), *gpu_nodes(1)], remembered, users_list=users, **variables)


@given(NAMES, NAMES)
def test_ids_never_move_and_are_never_given_twice(first, second):
    earlier = plan_users([{"name": name} for name in first])
    later = plan_users([{"name": name} for name in second], memory(earlier))
    pairs = {(user["name"], user["uid"]) for user in earlier["users"] + later["users"]}
    assert len(pairs) == len({*first, *second}) == len({uid for _, uid in pairs})


def test_an_account_on_the_controller_keeps_its_ids():
    (user,) = plan_users([{"name": "ubuntu"}], memory(user_ids={"ubuntu": [1000, 1001]}))["users"]
    assert (user["uid"], user["gid"]) == (1000, 1001)


def test_keys_as_people_paste_them():
    pasted = f"\ufeff{public_key(b'a')}\r\n\r\n# laptop\r\n  no-pty {public_key(b'b')}  \r\n"
    (user,) = plan_users([{"name": "a", "ssh_keys": [pasted, public_key(b"a")]}])["users"]
    assert user["ssh_keys"] == [public_key(b"a"), f"no-pty {public_key(b'b')}"]


@pytest.mark.parametrize(
    ("users", "cause"),
    [
        ([{"name": "a b"}], "cannot be the name"),
        ([{"name": "root"}], "cannot be the name"),
        ([{"name": "a"}, {"name": "a"}], "stands twice"),
        ([{"name": "a", "uid": 5}], "out of range"),
        ([{"name": "a", "uid": 3000}, {"name": "b", "uid": 3000}], "share the uid 3000"),
        ([{"name": "a", "ssh_keys": ["~/.ssh/id.pub"]}], "not a public key"),
        ([{"name": "a", "ssh_keys": [public_key()[:48]]}], "not a public key"),
        ([{"name": "a", "shell": "/bin/sh\nx"}], "not a path"),
        ([{"name": "ops", "locked": True}], "as whom this run connects"),
    ],
)
def test_refusals(users, cause):
    assert cause in "\n".join(plan_users(users)["problems"])


def test_a_private_key_is_refused_without_being_shown():
    (problem,) = plan_users([{"name": "a", "ssh_keys": ["-----BEGIN OPENSSH PRIVATE KEY-----\nsesame"]}])["problems"]
    assert "sesame" not in problem


def test_a_uid_cannot_change():
    earlier = plan_users([{"name": "a"}])
    assert "the cluster has 20000" in plan_users([{"name": "a", "uid": 3000}], memory(earlier))["problems"][0]


def test_a_clash_on_one_node_skips_that_node():
    hosts = [controller(), *gpu_nodes(1), host("odd", 50, state={"user_ids": {"other": [20000, 20000]}})]
    assert "belongs to other" in plan(hosts, users_list=[{"name": "a"}])["skipped_hosts"]["odd"]


def test_dropping_a_user_from_the_list_is_a_warning():
    remembered = memory(plan_users([{"name": "a"}]), user_ids={"a": [20000, 20000]})
    assert "locked: true" in plan_users([], remembered)["notices"][0]


def test_users_can_be_turned_off():
    assert plan_users([{"name": "a"}], users_enabled=False)["users"] == []


def test_commands_lock_and_regroup_but_leave_strangers_and_other_expiry_dates():
    result = plan_users([{"name": "a", "locked": True}, {"name": "b"}], users_groups=[{"name": "g", "members": ["b"]}])
    now = Databases(
        passwd={name: [name, "x", "", "", "", "", "/bin/zsh"] for name in "ab"},
        group={"g": ["g", "x", "20000", "a,stranger"]},
        shadow={"a": [""] * 9, "b": [*[""] * 7, "30000", ""]},
    )
    assert [" ".join(command) for command in account_commands(result["users"], result["groups"], now)] == [
        "usermod --expiredate 1 a",
        "gpasswd --add b g",
        "gpasswd --delete a g",
    ]
