import json
import re

import pytest
from builders import controller, gpu_nodes, host, memory, plan
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.errors import Refusal
from plugins.module_utils.slurm import config, config_checks, nodes, safety, syntax
from plugins.module_utils.slurm.commands import Job


def render(hosts, **variables):
    result = plan([controller(), *hosts], **variables)
    return config.render(memory(result).nodes, result["slurm"])


def line(text, start):
    (found,) = [row for row in text.splitlines() if row.startswith(start)]
    return dict(item.split("=", 1) for item in found.split())


def test_keys_are_set_and_removed_in_any_letter_case():
    conf = {"returntoservice": 1, "PRIORITYTYPE": None, "PreemptMode": ["REQUEUE", "GANG"], "JobRequeue": False}
    rows = render(gpu_nodes(1), slurm_conf=conf)["slurm.conf"].splitlines()
    assert {"ReturnToService=1", "PreemptMode=REQUEUE,GANG", "JobRequeue=NO"} <= set(rows)
    assert not [row for row in rows if row.startswith(("PriorityType", "ReturnToService=2"))]


def test_configless_survives_the_operators_own_parameters():
    text = render(gpu_nodes(1), slurm_conf={"SlurmctldParameters": {"rl_enable": True, "rl_bucket_size": 50}})
    assert "SlurmctldParameters=enable_configless,rl_enable,rl_bucket_size=50\n" in text["slurm.conf"]


def test_the_operators_memory_default_replaces_all_of_ours():
    text = render(gpu_nodes(1), slurm_conf={"DefMemPerNode": 1000})["slurm.conf"]
    assert re.findall(r"DefMemPer\w+", text) == ["DefMemPerNode"]


def test_gres_goes_by_minor_number():
    (node,) = gpu_nodes(1, gpus=3)
    for gpu, minor in zip(node.machine["gpus"], (4, 0, 1), strict=True):
        gpu["minor"] = minor
    assert line(render([node])["gres.conf"], "NodeName")["File"] == "/dev/nvidia[0,1,4]"


def test_cpu_nodes_get_a_partition_and_no_gres():
    files = render([*gpu_nodes(1), host("cpu1", 60, ["cpu_nodes"], gpus=1)])
    assert line(files["slurm.conf"], "PartitionName=cpu")["Nodes"] == "cpu1"
    assert "cpu1" not in files["gres.conf"]


def test_a_node_that_left_the_inventory_keeps_its_partition():
    cluster = [controller(), *gpu_nodes(2)]
    remembered = memory(plan(cluster))
    text = config.render(remembered.nodes, plan(cluster[:2], remembered)["slurm"])["slurm.conf"]
    assert line(text, "PartitionName=gpu")["Nodes"] == "gpu01,gpu02"


def test_a_stored_record_renders_like_a_fresh_one():
    result = plan([controller(), *gpu_nodes(1, slurm_node={"Weight": 5})])
    fresh = memory(result).nodes
    stored = json.loads(json.dumps(fresh, sort_keys=True))
    assert config.render(stored, result["slurm"]) == config.render(fresh, result["slurm"])


SHAPES = st.tuples(
    st.integers(1, 8), st.integers(2, 64), st.integers(1, 2), st.integers(4096, 4_000_000), st.integers(0, 2)
)


@given(st.lists(SHAPES, min_size=1, max_size=3))
def test_a_job_that_takes_every_gpu_fits_on_every_node(shapes):
    hosts = []
    for number, (gpus, cores, threads, mib, reserved) in enumerate(shapes):
        cpu = {"model": str(number), "sockets": 2, "cores": 2 * cores, "threads": 2 * cores * threads}
        machine = {"cpu": cpu, "memory_mib": mib}
        hosts.append(host(f"n{number}", 10 + number, gpus=gpus, machine=machine, slurm_reserved_cores=reserved))
    text = render(hosts)["slurm.conf"]
    partition = line(text, "PartitionName=gpu")
    for number, (gpus, cores, threads, mib, reserved) in enumerate(shapes):
        cores_per_gpu = -(-int(partition.get("DefCpuPerGPU", 0)) // threads)
        assert cores_per_gpu * gpus <= 2 * cores - reserved
        assert 0 < int(partition["DefMemPerGPU"]) * gpus <= int(line(text, f"NodeName=n{number}")["RealMemory"]) < mib


@given(st.text())
def test_a_value_stays_one_value(value):
    try:
        text = syntax.pair("Key", value)
    except Refusal:
        return
    assert re.fullmatch(r'Key=([^\s"#]|\\#)+|Key="([^"#\n]|\\#)*"', text)
    assert text.removeprefix("Key=").strip('"').replace("\\#", "#") == value.strip()


def test_only_resources_count_as_a_new_shape():
    def record(**variables):
        return plan([controller(), *gpu_nodes(1, **variables)])["nodes"][1]

    assert not nodes.is_reshaped(record(), record(slurm_node={"Weight": 3, "Feature": "ib"}))
    assert nodes.is_reshaped(record(), record(slurm_reserved_cores=2))


@pytest.mark.parametrize(
    ("after", "threats"),
    [("PartitionName=a\nSlurmdPort=1", 1), ("PartitionName=b", 1), ("PartitionName=a\nMaxArraySize=9", 0)],
)
def test_changes_that_would_cost_jobs(after, threats):
    assert len(safety.threats_to_jobs("PartitionName=a", after, [Job("u", "", ("a",))])) == threats
    assert not safety.threats_to_jobs("PartitionName=a", after, [])


def test_plugins_that_only_nodes_load_are_checked():
    text = "TaskPlugin=task/cgroup,affinity\nMpiDefault=none\nproctracktype=proctrack/nope\n"
    assert config_checks.missing_plugins(text, {"task_cgroup", "task_affinity"}) == ["proctrack/nope"]
