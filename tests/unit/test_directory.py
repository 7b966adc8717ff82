"""The plan for SSSD, and accounts that follow groups."""

import configparser

import pytest
from builders import controller, gpu_nodes, host, plan, settings
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.records import SSSD_CONF, TIMER_AT_BOOT
from plugins.module_utils.slurm import group_members

LOCAL = {"user_ids": {"root": [0, 0], "ops": [1000, 1000]}}
DIRECTORY = {
    "directory_enabled": True,
    "directory_uris": ["ldap://a.example.org", "ldaps://b.example.org"],
    "directory_search_base": "dc=example,dc=org",
    "directory_id_range": [100000, 199999],
    "slurm_accounts": [{"name": "vision", "users": ["@vision"]}],
}


def cluster(state=LOCAL, stack=None):
    login = host("login", 2, ["slurm_login"], gpus=0, adapters=0, state=state, stack=stack)
    return [controller(state=LOCAL, stack=stack), login, *gpu_nodes(1, state=LOCAL)]


def domain(result, name):
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(result["host_plans"][name]["directory"]["files"][0]["content"])
    return parser["domain/railyard"]


def test_tls_is_verified_and_the_controller_admits_only_administrators():
    result = plan(cluster(), **DIRECTORY, directory_login_groups=["gpu users"])
    login = domain(result, "login")
    assert (login["ldap_tls_reqcert"], login["ldap_id_use_start_tls"]) == ("hard", "true")
    assert login["simple_allow_groups"] == "gpu users,vision"
    assert domain(result, "ctl")["access_provider"] == "deny"
    assert domain(plan(cluster(), **DIRECTORY, directory_admin_groups=["a"]), "ctl")["simple_allow_groups"] == "a"


def test_another_providers_settings_pass_through_and_the_password_is_in_no_plan():
    options = {"ad_gpo_access_control": "disabled", "ldap_id_mapping": False, "default_shell": None}
    secret = {"directory_bind_dn": "cn=a", "directory_bind_password": "s3cr3t"}
    result = plan(cluster(), **DIRECTORY | secret, directory_type="ad", directory_options=options)
    keys = domain(result, "gpu01")
    assert (keys["id_provider"], keys["ldap_id_mapping"], "default_shell" in keys) == ("ad", "false", False)
    assert "sssd-ad" in result["host_plans"]["gpu01"]["directory"]["packages"]
    assert "s3cr3t" not in repr(result)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"directory_id_range": []}, "is no range"),
        ({"directory_id_range": [9000, 5000]}, "is no range"),
        ({"directory_id_range": [1000, 5000]}, "its local ops (1000)"),
        ({"directory_id_range": [20000, 30000], "users_list": [{"name": "a"}]}, "Railyard gives to a (20000)"),
        ({"directory_uris": []}, "directory_uris is missing"),
        ({"directory_options": {"ldap_tls_reqcert": "never"}}, "cannot change ldap_tls_reqcert"),
        ({"directory_options": {"x": "1\n[sssd]"}}, "on one line"),
        ({"directory_options": {"ldap_default_authtok": "x"}}, "Use directory_bind_password"),
        ({"directory_admin_groups": ['a" ALL']}, "cannot hold"),
        ({"directory_bind_dn": "cn=a"}, "belong together"),
        ({"directory_ca": "ca.pem"}, "not a certificate"),
        ({"slurm_accounts": []}, "No group of the directory may log in"),
    ],
)
def test_refusals(changes, cause):
    assert cause in "".join(plan(cluster(), **DIRECTORY | changes)["problems"])


def test_an_operator_from_the_directory_is_refused():
    problems = plan(cluster(state={"sudo_user": "remote"}), **DIRECTORY)["problems"]
    assert "login: This run connects as remote, who is no local user" in "".join(problems)


def test_off_touches_only_the_hosts_that_had_it():
    plans = plan(cluster(stack={"hooks": [SSSD_CONF, TIMER_AT_BOOT.format("railyard-members")]}))["host_plans"]
    assert plans["gpu01"]["directory"] is None
    assert {file.get("state") or file["block"] for file in plans["login"]["directory"]["files"]} == {"absent", ""}
    assert plans["ctl"]["slurm"]["member_sync"]["services"] == [{"name": "railyard-members.timer", "state": "stopped"}]


def test_a_local_group_needs_no_timer_and_offboarding_locks():
    users = [{"name": "a"}, {"name": "b", "offboarded": True}]
    accounts = [{"name": "vision", "users": ["@vision"]}]
    result = plan(
        cluster(), users_list=users, users_groups=[{"name": "vision", "members": ["a", "b"]}], slurm_accounts=accounts
    )
    slurm = result["cluster_plans"]["slurm"]
    assert [(account["name"], account["users"]) for account in slurm["accounts"]] == [("vision", ["a"]), ("users", [])]
    assert slurm["locked_users"] == slurm["offboarded_users"] == ["b"]
    assert result["host_plans"]["ctl"]["slurm"]["member_sync"]["services"] == []


ACCOUNTS = settings(slurm_accounts=[{"name": "a", "users": ["fixed", "@g"]}, {"name": "b", "users": ["@h"]}])[
    "slurm_accounts"
]
CURRENT = {("fixed", "a"), ("u", "a"), ("v", "a"), ("w", "b")}


@pytest.mark.parametrize(
    ("members", "limit", "users", "leavers", "doubt"),
    [
        ({"g": ["u", "new", "locked"], "h": []}, 2, ["fixed", "new", "u"], {("v", "a"), ("w", "b")}, ""),
        ({"g": ["u", "new"], "h": []}, 1, ["fixed", "new", "u", "v"], set(), "2 users would leave"),
        ({"g": [], "h": []}, 20, ["fixed", "u", "v"], set(), "every group is empty"),
        ({}, 20, ["fixed", "u", "v"], set(), "finds no group g"),
        ({"h": ["x"]}, 20, ["fixed", "u", "v"], {("w", "b")}, "finds no group g"),
        ({"g": ["u", "v", "A,b"], "h": ["w"]}, 20, ["fixed", "u", "v"], set(), "cannot take the names A,b"),
    ],
)
def test_who_joins_and_who_leaves(members, limit, users, leavers, doubt):
    expansion = group_members.expand(ACCOUNTS, members, CURRENT, ["locked"], limit)
    assert (expansion.accounts[0]["users"], expansion.leavers) == (users, leavers)
    assert doubt in "".join(expansion.doubts) and bool(doubt) == bool(expansion.doubts)


@given(st.dictionaries(st.sampled_from("gh"), st.lists(st.sampled_from("uvwx"))), st.integers(0, 3))
def test_everybody_either_stays_or_is_a_leaver_within_the_limit(members, limit):
    expansion = group_members.expand(ACCOUNTS, members, CURRENT, [], limit)
    staying = {(user, account["name"]) for account in expansion.accounts for user in account["users"]}
    assert CURRENT - staying == expansion.leavers
    assert len({user for user, _ in expansion.leavers}) <= limit
