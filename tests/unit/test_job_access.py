"""Who may submit jobs: locked users, the start and end of enforcement, and accounts that are taken away."""

import pytest
from builders import controller, gpu_nodes, memory, plan, settings
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.errors import Refusal
from plugins.module_utils.slurm import accounting, accounting_record, config, retirement, submit_filter
from plugins.module_utils.slurm.retirement import JobUse, Owned

CLUSTER = [controller(), *gpu_nodes(1)]
TEAM = {"name": "team", "max_gpus": 8}
LOCKED = [{"name": "ann", "locked": True}]


def replan(now=None, **variables):
    remembered = memory(plan(CLUSTER, users_list=[{"name": "ann"}]))
    remembered.access = {
        "enforces_accounts": True,
        "associations": [["ann", "team"], ["root", "root"]],
        "queued": [],
        "expired_users": [],
        "filtered_users": [],
        "has_foreign_filter": False,
        "lacks_lua": False,
    } | (now or {})
    return plan(CLUSTER, remembered, **variables)


def files(result):
    return config.render(memory(result).nodes, result["slurm"])


@pytest.mark.parametrize("accounts", [[], [TEAM], [TEAM | {"users": ["ann"]}]])
def test_a_locked_user_gains_no_account_and_is_refused_at_submission(accounts):
    result = replan(users_list=LOCKED, slurm_accounts=accounts, slurm_conf={"JobSubmitPlugins": "throttle"})
    assert not [account for account in result["accounts"] if "ann" in account["users"]]
    assert "JobSubmitPlugins=lua,throttle\n" in files(result)["slurm.conf"]
    assert submit_filter.names_in(files(result)["job_submit.lua"]) == ["ann"]


def test_without_a_locked_user_there_is_no_filter():
    assert "lua" not in str(files(replan(users_list=[{"name": "ann"}])))


def test_a_locked_user_who_is_dropped_from_the_list_stays_locked():
    assert replan({"expired_users": ["ann", "stranger"]})["locked_users"] == ["ann"]


@pytest.mark.parametrize(
    ("now", "conf"),
    [({}, {"jobsubmitplugins": ["lua"]}), ({"has_foreign_filter": True}, {}), ({"lacks_lua": True}, {})],
)
def test_where_the_filter_cannot_be_used_the_run_says_so(now, conf):
    result = replan(now, users_list=LOCKED, slurm_conf=conf)
    assert "job_submit.lua" not in files(result)
    assert "ann can still submit jobs" in str(result["notices"])


@pytest.mark.parametrize("associations", [[["ann", "team"]], None])
def test_leaving_a_team_for_the_account_without_limits_is_a_warning(associations):
    def notices(*accounts):
        now = {"associations": associations}
        return str(replan(now, users_list=[{"name": "ann"}], slurm_accounts=list(accounts))["notices"])

    assert "No account lists ann" in notices(TEAM)
    assert "No account lists" not in notices(TEAM, {"name": "users", "max_gpus": 1})


@pytest.mark.parametrize(
    ("now", "cause"),
    [
        ({"queued": [["guest", ""]]}, "jobs of guest"),
        ({"queued": [["ann", "made-up"]]}, "ann in made-up"),
        ({"queued": None}, "does not say"),
        ({"queued": [["ann", "team"]], "associations": None}, "does not say"),
    ],
)
def test_enforcement_does_not_begin_over_jobs_that_it_would_strand(now, cause):
    assert cause in str(replan({"enforces_accounts": False} | now, slurm_accounts=[TEAM])["problems"])


def test_the_start_and_the_end_of_enforcement_are_announced():
    now = {"enforces_accounts": False, "queued": [["guest", ""], ["root", "root"]]}
    start = replan(now, slurm_accounts=[TEAM | {"users": ["guest"]}])
    assert not start["problems"]
    assert "enforced from this run on" in str(start["notices"])
    assert "enforced no longer" in str(replan()["notices"])


def row(account, user="", parent="root", qos="normal", **more):
    fields = {"Account": account, "User": user, "ParentName": "" if user else parent, "QOS": qos}
    return fields | {"Fairshare": "1", "GrpTRES": "", "DefaultQOS": "normal", "GrpSubmitJobs": "", "Comment": ""} | more


def database(*rows, qos=()):
    return accounting.Database([{"Name": name, "GrpSubmitJobs": limit} for name, limit in qos], list(rows), [])


def declared(*entries):
    return settings(slurm_accounts=list(entries))["slurm_accounts"]


def test_only_what_railyard_creates_becomes_its_own():
    now = database(row("by-hand"), qos=[("normal", ""), ("theirs", "")])
    qos, accounts = [{"name": "normal"}, {"name": "theirs"}, {"name": "q"}], declared({"name": "by-hand"}, TEAM)
    assert retirement.claim(Owned(), qos, accounts, now) == Owned({"team"}, {"q"})


def test_a_cluster_without_the_record_takes_over_what_is_declared():
    now = database(row("team"), row("by-hand"), row("users"))
    assert retirement.claim(None, [], declared(TEAM, {"name": "users"}), now) == Owned({"team"})


def test_a_retired_account_is_emptied_and_removed():
    now = database(row("team"), row("team", "ann"), row("by-hand"), row("by-hand", "bob"))
    commands = accounting.steps([], [], now, set(), {"team"}).commands
    assert commands == [["delete", "user", "where", "Name=ann", "Account=team"]]
    assert retirement.account_removals({"team"}, retirement.foreseen(now, commands), []) == (["team"], [])


@given(st.lists(st.integers(0, 5), min_size=1, max_size=6), st.sets(st.integers(0, 5)), st.sets(st.integers(0, 5)))
def test_no_account_goes_before_its_jobs_and_its_children(links, retired, busy):
    parents = {f"a{n}": f"a{link}" if link < n else "root" for n, link in enumerate(links)}
    now = database(*(row(name, parent=parent) for name, parent in parents.items()))
    jobs, retired = [JobUse("u", f"a{n}", "") for n in busy], {f"a{n}" for n in retired}
    removed, pending = retirement.account_removals(retired, now, jobs)
    assert len(removed) + len(pending) == len(retired & parents.keys())
    for position, name in enumerate(removed):
        assert name in retired - {job.account for job in jobs}
        assert {child for child, parent in parents.items() if parent == name} <= set(removed[:position])


def test_those_who_wait_to_leave_or_are_locked_are_closed_and_only_railyards_limit_is_lifted():
    now = database(
        row("a", "leaving"),
        row("a", "locked"),
        row("a", "barred-by-hand", GrpSubmitJobs="0"),
        row("a", "unlocked", GrpSubmitJobs="0", Comment=retirement.CLOSED),
    )
    commands = retirement.closing_commands(now, {("leaving", "a")}, ["locked"])
    assert [(command[3], command[6]) for command in commands] == [
        ("Name=leaving", "GrpSubmitJobs=0"),
        ("Name=locked", "GrpSubmitJobs=0"),
        ("Name=unlocked", "GrpSubmitJobs=-1"),
    ]


def test_an_account_keeps_a_qos_while_its_jobs_need_it():
    now = database(row("team", qos="idle,used"))
    (kept,), pending = retirement.keep_qos_in_use(declared(TEAM), now, [JobUse("u", "team", "used")])
    assert (kept["qos"], len(pending)) == (["normal", "used"], 1)


def test_a_retired_qos_goes_or_is_closed_unless_others_use_it():
    now = database(qos=[("back", "0"), ("by-hand", "0"), ("idle", ""), ("partition", ""), ("used", "")])
    owned = Owned(frozenset(), frozenset(("back", "idle", "partition", "used")), frozenset(["back"]))
    steps, closed = retirement.qos_steps(owned, [{"name": "back"}], now, [JobUse("u", "a", "used")], {"partition"})
    assert [" ".join(command) for command in steps.commands] == [
        "delete qos where Name=idle",
        "modify qos where Name=back set GrpSubmitJobs=-1",
        "modify qos where Name=used set GrpSubmitJobs=0",
    ]
    assert (closed, len(steps.pending)) == ({"used"}, 2)


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1, "accounts": "a", "qos": [], "closed_qos": []}'])
def test_a_damaged_record_is_refused_and_a_sound_one_reads_back(tmp_path, text):
    accounting_record.save(tmp_path, Owned(frozenset("a"), frozenset("q")))
    assert accounting_record.read(tmp_path) == Owned({"a"}, {"q"})
    (tmp_path / accounting_record.FILE).write_text(text)
    with pytest.raises(Refusal, match="damaged"):
        accounting_record.read(tmp_path)
