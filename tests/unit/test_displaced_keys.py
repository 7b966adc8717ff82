"""What Railyard depends on is kept beside the operator's keys, or the run names the loss."""

import shlex
from pathlib import Path

import pytest
import yaml
from builders import controller, gpu_nodes, memory, plan, settings
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.errors import Refusal
from plugins.module_utils.slurm import config, syntax
from plugins.plugin_utils import values
from plugins.plugin_utils.planning.inputs import Inputs

RUNNERS = "/usr/local/libexec/railyard"
SPELLINGS = pytest.mark.parametrize("spell", [str, str.lower, str.upper])


def case(name):
    return yaml.safe_load((Path(__file__).parent / f"variables/{name}.yml").read_text())


class Planned:
    def __init__(self, node=None, slurm="24.11.5", **variables):
        state = {"slurm_version": slurm}
        result = plan([controller(state=state), *gpu_nodes(1, state=state, **(node or {}))], **variables)
        assert result["problems"] == []
        self.files = config.render(memory(result).nodes, result["slurm"])
        self.rows = self.files["slurm.conf"].splitlines()
        self.notices = "\n".join(result["notices"])

    def values(self, key):
        return syntax.first_values(self.files["slurm.conf"], key)

    def line(self, start):
        (row,) = [row for row in self.rows if row.startswith(start)]
        return {key.lower(): value for key, value in (word.split("=", 1) for word in row.split())}


@SPELLINGS
@pytest.mark.parametrize("form", [list, ",".join])
def test_scheduler_parameters_keep_the_requeue_of_jobs_that_are_turned_away(spell, form):
    ((key, value),) = case("scheduler-parameters")["slurm_conf"].items()
    planned = Planned(slurm_conf={spell(key): form(value)})
    assert planned.values(key) == ["nohold_on_prolog_fail,bf_continue,bf_window=4320"]
    assert not planned.notices


@SPELLINGS
@pytest.mark.parametrize("key", ["Prolog", "Epilog"])
@pytest.mark.parametrize("form", [str, lambda path: [path]])
def test_a_sites_hook_runs_after_railyards(spell, key, form):
    script = case("own-prolog")["slurm_conf"]["Prolog"]
    planned = Planned(slurm_conf={spell(key): form(script)})
    assert (planned.values(key), planned.notices) == ([f"{RUNNERS}/{key.lower()}", script], "")


def test_where_slurm_takes_one_hook_the_warning_names_the_health_gate():
    planned = Planned(slurm="23.11.4", **case("own-prolog"))
    assert planned.values("Prolog") == ["/opt/site/job-start.sh"]
    assert "health gate" in planned.notices
    assert "from scripts_prolog" in planned.notices
    assert "health gate" in Planned(slurm="23.11.4", slurm_conf={"Prolog": [f"{RUNNERS}/prolog", "/a"]}).notices


def test_the_controllers_hooks_are_kept_too():
    scripts = [{"name": "a", "content": "#!/bin/sh"}]
    planned = Planned(slurm_conf={"prologslurmctld": "/a"}, scripts_controller_prolog=scripts)
    assert planned.values("PrologSlurmctld") == [f"{RUNNERS}/controller_prolog", "/a"]


@SPELLINGS
@pytest.mark.parametrize(("value", "warns"), [("NONE", False), (["CORE", "NOFILE"], False), ("ALL", True)])
def test_the_sites_propagated_limits_take_effect(spell, value, warns):
    (key,) = case("propagate-limits")["slurm_conf"]
    planned = Planned(slurm_conf={spell(key): value})
    assert (planned.values(key), planned.values(f"{key}Except")) == ([syntax.as_text(value)], [])
    assert ("MEMLOCK" in planned.notices) == warns


@pytest.mark.parametrize(
    ("key", "value", "written"),
    [
        ("GresTypes", "nvme", "gpu,nvme"),
        ("GresTypes", "mps,gpu", "mps,gpu"),
        ("AccountingStorageTRES", ["license/a"], "gres/gpu,gres/gpu:h100,license/a"),
        ("SlurmdParameters", "shutdown_on_reboot", "config_overrides,shutdown_on_reboot"),
        ("PropagateResourceLimitsExcept", "NOFILE", "MEMLOCK,NOFILE"),
    ],
)
def test_lists_keep_railyards_words(key, value, written):
    planned = Planned(slurm_conf={key.lower(): value}, slurm_config_overrides=True)
    assert (planned.values(key), planned.notices) == ([written], "")


@pytest.mark.parametrize(
    ("variable", "key", "value"),
    [
        ("slurm_conf", "AuthType", "auth/slurm"),
        ("slurm_conf", "CredType", "cred/slurm"),
        ("slurm_conf", "SlurmUser", "root"),
        ("slurm_conf", "SlurmctldHost", "elsewhere"),
        ("slurm_conf", "SelectType", "select/linear"),
        ("slurm_conf", "SelectTypeParameters", "CR_Core"),
        ("slurm_conf", "ProctrackType", "proctrack/linuxproc"),
        ("slurm_conf", "TaskPlugin", ["task/affinity"]),
        ("slurm_conf", "PrologFlags", "Alloc"),
        ("slurm_conf", "PrologFlags", None),
        ("slurm_conf", "Prolog", None),
        ("slurm_conf", "SchedulerParameters", None),
        ("slurm_conf", "GresTypes", ""),
        ("slurm_conf", "JobRequeue", 0),
        ("slurm_conf", "PlugStackConfig", "/opt/plugstack.conf"),
        ("slurm_conf", "AccountingStorageHost", "db"),
        ("slurm_conf", "AccountingStorageEnforce", "associations"),
        ("slurm_conf", "PriorityType", "priority/basic"),
        ("slurm_conf", "PriorityWeightFairshare", 0),
        ("slurm_conf", "PartitionName", "DEFAULT DefMemPerCPU=100"),
        ("slurm_cgroup_conf", "ConstrainDevices", False),
        ("slurm_cgroup_conf", "CgroupPlugin", "disabled"),
        ("slurm_dbd_conf", "StorageLoc", "sesame"),
        ("slurm_dbd_conf", "DbdPort", 7000),
    ],
)
def test_a_loss_is_named(variable, key, value):
    accounts = [{"name": "a", "fairshare": 2, "users": ["u"]}]
    (notice,) = Planned(slurm_accounts=accounts, **{variable: {key.upper(): value}}).notices.splitlines()
    assert key in notice
    assert "sesame" not in notice


@pytest.mark.parametrize(
    "conf",
    [
        {"PrologFlags": "X11"},
        {"prologflags": ["Alloc", "RunInJob"]},
        {"TaskPlugin": "affinity,cgroup", "AuthType": "auth/munge", "SelectTypeParameters": "CR_CPU_Memory"},
        {"AccountingStorageEnforce": "safe,qos", "MaxArraySize": 5, "PartitionName": "DEFAULT MaxTime=60"},
    ],
)
def test_keys_that_lose_nothing_give_no_warning(conf):
    assert not Planned(slurm_conf=conf, slurm_accounts=[{"name": "a", "users": ["u"]}]).notices


@SPELLINGS
@pytest.mark.parametrize(
    "keys",
    [
        case("sockets-per-board")["slurm_node"],
        {"SocketsPerBoard": 4, "CoresPerSocket": 28},
        {"Boards": 2, "SocketsPerBoard": 1},
        {"SocketsPerBoard": "8"},
    ],
)
def test_sockets_per_board_replaces_sockets_and_gpus_keep_their_share(spell, keys):
    planned = Planned({"slurm_node": {spell(key): value for key, value in keys.items()}})
    assert "sockets" not in planned.line("NodeName=gpu01")
    assert planned.line("PartitionName=gpu")["defcpupergpu"] == "28"


def test_a_nodes_features_and_resources_stand_beside_its_gpus():
    node = Planned({"slurm_node": {"feature": "ib", "gres": ["nvme:2"]}}).line("NodeName=gpu01")
    assert (node["features"], node["gres"]) == ("h100,ib", "gpu:h100:8,nvme:2")


@pytest.mark.parametrize(
    ("node", "named"),
    [
        ({"slurm_node": {"gres": "gpu:4"}}, "Gres"),
        ({"slurm_node": {"Gres": None}}, "Gres"),
        ({"slurm_node": {"RealMemory": 9000}, "slurm_reserved_memory_mib": 5}, "slurm_reserved_memory_mib"),
        ({"slurm_node": {"CpuSpecList": "0-1"}, "slurm_reserved_cores": 2}, "slurm_reserved_cores"),
        ({"slurm_node": {"Weight": 1, "weight": 2}}, "twice"),
    ],
)
def test_a_nodes_loss_is_named(node, named):
    assert named in Planned(node).notices


@pytest.mark.parametrize("option", ["numa_node_as_socket", "l3cache_as_socket"])
def test_options_that_recount_sockets_ask_for_the_count(option):
    conf = {"SlurmdParameters": [option]}
    assert option in Planned(slurm_conf=conf).notices
    assert not Planned({"slurm_node": {"SocketsPerBoard": 8}}, slurm_conf=conf).notices


def test_a_partitions_loss_is_named():
    partitions = [{"name": "a", "options": {"nodes": "gpu01", "TRESBillingWeights": "CPU=1"}}]
    assert len(Planned(slurm_partitions=partitions).notices.splitlines()) == 2


@pytest.mark.parametrize("lines", ["DEFAULT Weight=5", ["default Weight=5", "extra CPUs=2"]])
def test_node_defaults_come_before_the_nodes(lines):
    planned = Planned(slurm_conf={"nodename": lines})
    assert [name.lower() for name in planned.values("NodeName")][:2] == ["default", "gpu01"]
    assert not planned.notices


def test_node_defaults_cannot_reshape_busy_nodes_unseen():
    planned = Planned(slurm_conf={"NodeName": ["DEFAULT CPUs=2", "extra"]})
    assert planned.values("NodeName") == ["gpu01", "DEFAULT", "extra"]
    assert "slurm_node" in planned.notices


@given(st.sampled_from(["NodeSet", "nodename", "DownNodes", "Include", "Comment"]), st.text('a =#"\\\n\t'))
def test_no_value_adds_a_word_to_a_line(key, value):
    try:
        line = syntax.line("NodeName", "n", {key: value})
    except Refusal:
        return
    assert [word.partition("=")[0] for word in shlex.split(line)] == ["NodeName", key]


def test_text_that_would_not_stay_text_is_refused():
    assert values.check_host_values(settings(slurm_node={"NodeSet": "a EVIL=1"}))
    for variables in (
        {"slurm_partitions": [{"name": "a", "options": {"partitionname": "b"}}]},
        {"slurm_conf": {"Include": "a b"}},
        {"slurm_plugstack": ["optional a.so colour=#fff"]},
    ):
        assert values.check_cluster_values(Inputs({"gpu_nodes": []}, settings(**variables), [], {}, None))


@pytest.mark.parametrize(("slurm", "has_sizes"), [("23.11.4", False), ("24.05.1", True)])
def test_block_sizes_are_written_only_for_a_slurm_that_knows_them(slurm, has_sizes):
    text = Planned({"nvidia_nvlink_domain": "rack1"}, slurm).files["topology.conf"]
    assert "BlockName=rack1 Nodes=gpu01" in text
    assert ("BlockSizes" in text) == has_sizes
