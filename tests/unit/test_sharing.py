"""Budgets, preemption, further settings, quotas, and the rules that only a new cluster gets by default."""

import json

import pytest
from builders import controller, gpu_nodes, host, memory, plan, settings

from plugins.module_utils import programs
from plugins.module_utils.errors import Refusal
from plugins.module_utils.slurm import config, config_checks, further_settings, safety
from plugins.module_utils.slurm.commands import Job
from plugins.module_utils.slurm.further_settings import Applied, Setting
from plugins.module_utils.storage import quotas


def files(remembered=None, **variables):
    result = plan([controller(), *gpu_nodes(1)], remembered, **variables)
    return config.render({node["name"]: node for node in result["nodes"]}, result["slurm"])


def built_by_the_first_release():
    remembered = memory(plan([controller(), *gpu_nodes(1)]))
    del remembered.cluster["defaults"]
    return remembered


def has_new_rules(rendered):
    return ["job_container.conf" in rendered, "EnforcePartLimits=ANY" in rendered["slurm.conf"]]


def test_only_a_new_cluster_gets_the_new_rules_without_asking():
    old, asked = built_by_the_first_release(), {"slurm_private_tmp": True, "slurm_refuse_impossible_jobs": True}
    assert has_new_rules(files()) == has_new_rules(files(old, **asked)) == [True, True]
    assert has_new_rules(files(old)) == has_new_rules(files(**dict.fromkeys(asked, False))) == [False, False]
    assert has_new_rules(files(second={"roles": ["adopt"]})) == [False, False]


@pytest.mark.parametrize("conf", [{"JobContainerType": "job_container/tmpfs"}, {"PrologFlags": "Alloc"}])
def test_the_operators_own_keys_outrank_the_private_tmp(conf):
    assert "job_container.conf" not in files(slurm_conf=conf)


def test_pmix_keeps_out_of_the_nodes_tmp_where_jobs_cannot_see_it():
    def environment(**variables):
        return plan([controller(), *gpu_nodes(1)], **variables)["host_plans"]["gpu01"]["slurm"]["slurmd_environment"]

    assert environment() == {"PMIX_MCA_gds": "hash"}
    assert environment(slurm_private_tmp=False) == {}


def test_the_private_tmp_changes_under_queued_jobs_but_not_under_running_ones():
    before, after, jobs = files(slurm_private_tmp=False)["slurm.conf"], files()["slurm.conf"], [Job("u", "a", ("gpu",))]
    assert safety.threats_to_jobs(before, after, jobs) == []
    assert safety.threats_to_jobs(before, after, jobs, ["gpu01"]) == safety.threats_to_any_job(before, after) != []
    assert "job_container/tmpfs" in config_checks.missing_plugins(after, set())


def test_budgets_and_preemption_set_their_keys():
    qos = [{"name": "spot", "max_gpu_hours": 0}, {"name": "high", "preempts": ["spot"]}]
    lines = set(files(slurm_qos=qos, slurm_budget_period="weekly")["slurm.conf"].splitlines())
    budget = {"AccountingStorageEnforce=associations,limits,qos,safe", "PriorityDecayHalfLife=0"}
    assert budget | {"PriorityUsageResetPeriod=WEEKLY", "PreemptType=preempt/qos", "PreemptMode=REQUEUE"} <= lines
    assert not any(word in files(slurm_qos=[{"name": "a"}])["slurm.conf"] for word in ("safe", "Decay", "Preempt"))


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"preempts": ["nothing"]}, "preempts ['nothing']"),
        ({"preempts": ["a"]}, "in a circle"),
        ({"options": {"MaxWall": "10"}}, "own max_time"),
        ({"options": {"GrpTRESMins": "gres/gpu=5"}}, "own max_gpu_hours"),
        ({"options": {"RawUsage": 0}}, "is not a setting"),
        ({"options": {"Description": "a'b"}}, "Leave out quotes"),
        ({"options": {"GrpWall": 43200}}, "must be text"),
        ({"usage_factor": "half"}, "such as 0.5"),
    ],
)
def test_bad_settings_are_refused(entry, cause):
    assert cause in "".join(plan([controller(), *gpu_nodes(1)], slurm_qos=[{"name": "a", **entry}])["problems"])


def words(entry, record, shown):
    wanted = further_settings.declared(settings(slurm_qos=[{"name": "a", **entry}])["slurm_qos"], [], False)
    record = {Setting("qos", "a", key): Applied(*pair) for key, pair in record.items()}
    shown = {Setting("qos", "a", key): value for key, value in shown.items()}
    return [command[-1] for command in further_settings.commands_for(wanted, record, shown)]


def test_a_setting_is_applied_once_mended_and_taken_back():
    entry, record = {"grace_seconds": 60}, {"gracetime": ("60", "00:01:00")}
    assert (
        words(entry, {}, {"gracetime": "00:00:00"})
        == words(entry, record, {"gracetime": "00:00:09"})
        == ["gracetime=60"]
    )
    assert words(entry, record, {"gracetime": "00:01:00"}) == []
    assert words({}, record, {"gracetime": "00:01:00"}) == ["gracetime=0"]
    assert words({}, record, {}) == []
    assert words({}, {"flags:nodecay": ("nodecay", "True")}, {"flags:nodecay": "True"}) == ["flags-=nodecay"]


def test_a_budget_goes_without_the_other_resources_of_its_key():
    record, shown = {"grptresmins": ("cpu=5,gres/gpu=120", "x")}, {"grptresmins": "x"}
    assert words({"max_gpu_hours": 2, "options": {"GrpTRESMins": "cpu=5"}}, record, shown) == []
    assert words({"options": {"GrpTRESMins": "cpu=5"}}, record, shown) == [
        "grptresmins=gres/gpu=-1",
        "grptresmins=cpu=5",
    ]


@pytest.mark.parametrize("text", ["", "{}", '{"format": 1, "settings": [[1]]}', '{"format": 2}'])
def test_the_record_reads_back_and_a_damaged_one_is_refused(tmp_path, text):
    record = {Setting("qos", "a", "gracetime"): Applied("60", None)}
    further_settings.save_record(tmp_path, record)
    assert further_settings.read_record(tmp_path) == record
    (tmp_path / further_settings.FILE).write_text(text)
    with pytest.raises(Refusal, match=r"damaged|newer Railyard"):
        further_settings.read_record(tmp_path)


class QuotaTools:
    """The lines are as quota-tools 4.06 prints them."""

    def __init__(self):
        self.limits, self.state = {0: 0, 20000: 0, 20001: 0, 65534: 0}, "on"

    def run(self, argv, timeout=0, env=None):
        if argv[0] == "setquota":
            self.limits[int(argv[2])] = int(argv[4])
        rows = "".join(
            f"#{uid:<8} --      20       0 {limit:7}              2     0     0       \n"
            for uid, limit in self.limits.items()
        )
        printed = {
            "findmnt": "/home\n",
            "quotaon": f"user quota on /home (/dev/vdb) is {self.state}\n",
            "repquota": f"*** Report for user quotas on device /dev/vdb\n{rows}\n",
        }
        return programs.Outcome(0, printed.get(argv[0], ""), "")


@pytest.fixture
def tools(monkeypatch, tmp_path):
    tools = QuotaTools()
    monkeypatch.setattr(programs, "run", tools.run)
    monkeypatch.setattr(quotas, "RECORD", tmp_path / "record.json")
    return tools


def test_quotas_reach_new_users_and_only_railyards_own_are_lifted(tools):
    quota = quotas.Quota(path="/home", gib=2, exceptions={})
    assert len(quotas.converge([quota], check=True)) == 2
    assert set(tools.limits.values()) == {0}
    quotas.converge([quota], check=False)
    assert tools.limits == {0: 0, 20000: 2 * 2**20, 20001: 2 * 2**20, 65534: 0}
    tools.limits |= {20002: 0, 500: 77}
    assert quotas.converge([quota], check=False) == ["limit uid 20002 to 2 GiB on /home"]
    quotas.converge([], check=False)
    assert {uid: limit for uid, limit in tools.limits.items() if limit} == {500: 77}
    assert json.loads(quotas.RECORD.read_text()) == {"format": 1, "uids": {}}


def test_an_exception_who_cannot_be_looked_up_keeps_their_limit():
    quota, now = quotas.Quota(path="/home", gib=1, exceptions={"big": 9}), {20000: 9 * 2**20, 20001: 0}
    assert quotas.wanted_limits(quota, now, {"big": 20000}) == {20000: 9 * 2**20, 20001: 2**20}
    assert quotas.wanted_limits(quota, now, {}) == now


@pytest.mark.parametrize("state", ["off", "on (accounting)", ""])
def test_a_file_system_that_enforces_no_quota_is_refused(tools, state):
    tools.state = state
    with pytest.raises(Refusal, match="User quotas are off on /home"):
        quotas.converge([quotas.Quota(path="/home", gib=1, exceptions={})], check=False)


def test_only_a_server_with_quotas_gets_the_program():
    def server(**export):
        hosts = [controller(), host("nfs", 3, ["nfs_server"], gpus=0, adapters=0), *gpu_nodes(1)]
        return plan(hosts, nfs_exports=[{"path": "/home", **export}])

    assert server()["host_plans"]["nfs"]["nfs"]["quota_commands"] == []
    assert "quota" in server(user_quota_gib=5)["host_plans"]["nfs"]["nfs"]["packages"]
    assert "not a number of GiB" in "".join(server(quota_exceptions={"a": "5G"})["problems"])
