import pytest
from builders import settings
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.slurm import accounting


def accounts(*entries):
    return settings(slurm_accounts=list(entries))["slurm_accounts"]


def database(*associations, users=()):
    return accounting.Database(
        [],
        accounting.parse_rows("\n".join(associations), accounting.ASSOCIATION_FIELDS),
        accounting.parse_rows("\n".join(users), accounting.USER_FIELDS),
    )


@pytest.mark.parametrize(
    ("time", "minutes"),
    [("90", 90), ("5:30", 6), ("2:00:00", 120), ("1-2", 1560), ("1-0:30", 1470), ("1-00:00:01", 1441)],
)
def test_slurms_time_forms(time, minutes):
    assert accounting.minutes(time) == minutes


@given(st.integers(0, 10**6))
def test_a_time_reads_back_as_sacctmgr_prints_it(minutes):
    days, rest = divmod(minutes, 1440)
    assert accounting.minutes(f"{f'{days}-' if days else ''}{rest // 60:02}:{rest % 60:02}:00") == minutes


@given(st.permutations(range(5)))
def test_parents_are_created_first(order):
    chain = accounts(*({"name": f"a{n}", "parent": f"a{n - 1}" if n else "root"} for n in order))
    commands = accounting.steps([], chain, database(), set()).commands
    assert [command[2] for command in commands] == [f"Name=a{n}" for n in range(5)]


NOW = database(
    "a||root|1||normal|normal",
    "a|u||1||normal|normal",
    "b||root|1||normal|normal",
    "theirs|x||1||normal|",
    users=["u|a", "x|theirs"],
)


def test_nothing_to_do_and_undeclared_accounts_are_left_alone():
    assert accounting.steps([], accounts({"name": "a", "users": ["u"]}), NOW, set()) == ([], [])


def test_a_user_moves_without_ever_lacking_an_account():
    steps = accounting.steps([], accounts({"name": "a"}, {"name": "b", "users": ["u"]}), NOW, set())
    assert [" ".join(command) for command in steps.commands] == [
        "add user Name=u Account=b",
        "modify user where Name=u set DefaultAccount=b",
        "delete user where Name=u Account=a",
    ]


def test_a_user_with_jobs_stays():
    steps = accounting.steps([], accounts({"name": "a"}), NOW, {("u", "a")})
    assert steps == ([], ["u leaves account a once their jobs have ended"])


def test_the_default_account_takes_the_rest_and_keeps_strangers():
    wanted = accounting.with_default_account(accounts({"name": "a", "users": ["u"]}), ["u", "v"])
    assert [account["users"] for account in wanted] == [["u"], ["v"]]
    now = database("a||root|1||normal|normal", "a|u|||||", "users||root|9|||", "users|v|||||", "users|by-hand|||||")
    assert accounting.steps([], wanted, now, set()) == ([], [])
