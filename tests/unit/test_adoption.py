"""From a foreign configuration to an inventory, through the planner, and back to the gate."""

import pytest
import yaml
from builders import controller, host, plan
from hypothesis import given
from hypothesis import strategies as st

from plugins.filter.adopted_inventory import adopted_inventory
from plugins.module_utils.adoption import comparison, conf_files, obstacles, variables
from plugins.module_utils.adoption.foreign import Foreign
from plugins.module_utils.errors import Refusal
from plugins.module_utils.slurm import accounting, config, syntax
from plugins.module_utils.slurm.commands import Job

CONF = """
ClusterName=Old
SlurmctldHost=ctl(192.0.2.1)
SlurmUser=slurm  StateSaveLocation=/srv/state  # two on a line
Prolog=/etc/slurm/prolog.d/*
JobCompPass=s3cr3t
NodeName=DEFAULT CPUs=96 RealMemory=1000
NodeName=gpu[01-02] Gres=gpu:hopper:8 \\
   Feature=old State=UNKNOWN
PartitionName=DEFAULT MaxTime=12:00:00
PartitionName=batch Nodes=ALL Default=yes
PartitionName=Debug Nodes=gpu02
"""
LIVE = {"Sockets": "96", "CoresPerSocket": "1", "ThreadsPerCore": "1", "RealMemory": "1000", "address": "192.0.2.9"}


def parsed(text):
    return conf_files.parse([line for line in conf_files.lines_of(text) if not line.startswith("Include")])


def foreign(more="", **changes):
    return Foreign(
        release=(24, 11),
        conf=parsed(CONF + more),
        cgroup={},
        dbd={},
        gres_lines=["Name=gpu File=/dev/nvidia[0-7]"],
        plugstack=[],
        other_files=[],
        nodes={name: LIVE | {"NodeHostName": f"{name}.example.org"} for name in ("gpu01", "gpu02")},
        partitions={"batch": ["gpu01", "gpu02"], "Debug": ["gpu02"]},
        database=accounting.Database([], [], []),
        jobs=[Job("u", "a", ("batch", "Debug"))],
        busy={"gpu02"},
        with_gpus_in_use={"gpu02"},
    )._replace(**changes)


def planned(cluster, names=("gpu01", "gpu02"), node=None, **changes):
    imported = variables.of(cluster)
    nodes = [
        host(
            name,
            10 + number,
            [group for group, members in imported.groups.items() if name in members],
            slurm_node=imported.hosts[name]["slurm_node"] | (node or {}),
        )
        for number, name in enumerate(names)
    ]
    result = plan([controller(), *nodes], second={"roles": ["adopt"]}, **imported.variables | changes)
    records = {record["name"]: record for record in result["nodes"]}
    return config.render(records, result["slurm"]), records


def threats(cluster, files, records, expected=("gpu01", "gpu02")):
    return "\n".join(comparison.threats(cluster, parsed(files["slurm.conf"]), records, expected))


def test_the_imported_cluster_keeps_its_behaviour():
    cluster = foreign()
    files, records = planned(cluster)
    after = parsed(files["slurm.conf"])
    assert (list(obstacles.of_cluster(cluster)), threats(cluster, files, records)) == ([], "")
    assert not any(after.value(key) for key in (*variables.BEHAVIOUR, "JobContainerType", "EnforcePartLimits"))
    assert after.general["Prolog"] == ["/usr/local/libexec/railyard/prolog", "/etc/slurm/prolog.d/*"]
    assert after.partitions == {
        "Debug": {"MaxTime": "12:00:00", "Nodes": "gpu02"},
        "batch": {"MaxTime": "12:00:00", "Nodes": "gpu01,gpu02", "Default": "YES"},
    }
    assert "Type=hopper" in files["gres.conf"]
    assert "s3cr3t" not in repr(variables.of(cluster))


def test_an_older_slurm_runs_the_sites_prolog_from_railyards():
    imported = variables.of(foreign(release=(23, 11))).variables
    assert "Prolog" not in imported["slurm_conf"]
    assert "/etc/slurm/prolog.d/*" in imported["scripts_prolog"][0]["content"]


@pytest.mark.parametrize(
    ("changes", "threat"),
    [
        ({"names": ["gpu01"]}, "Jobs run on gpu02, which would leave"),
        ({"names": ["gpu02"]}, "gpu01 cannot be taken over now"),
        ({"node": {"RealMemory": "5"}}, "gpu02, whose resources would change"),
        ({"node": {"Gres": "gpu:h100:8"}}, "gpu02, whose resources would change"),
        ({"slurm_conf": {}}, "StateSaveLocation would change"),
        ({"slurm_partitions": []}, "partition batch has jobs"),
        ({"slurm_partitions": [{"name": "batch", "groups": []}]}, "batch would lose gpu02"),
        ({"slurm_private_tmp": True}, "JobContainerType would change"),
    ],
)
def test_the_gate_refuses_an_inventory_that_would_cost_a_job(changes, threat):
    assert threat in threats(foreign(), *planned(foreign(), **changes))


def test_detected_gpus_in_another_order_must_be_idle():
    files, records = planned(foreign())
    records["gpu02"]["machine"]["gpus"][0]["minor"] = 9
    assert threats(foreign(), files, records) == ""
    assert "renumber the GPUs of gpu02" in threats(foreign(gres_lines=["AutoDetect=nvml"]), files, records)
    assert threats(foreign(gres_lines=[], with_gpus_in_use=set()), files, records) == ""


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("AuthType=auth/slurm", "munge"),
        ("SlurmUser=root", "SlurmUser is not slurm"),
        ("SlurmctldHost=second", "standby"),
        ("NodeName=burst State=CLOUD", "burst are cloud"),
        ("NodeName=gpu01 Gres=gpu:a100_3g.20gb:2", "parts of GPUs"),
        ("ClusterName=my.cluster", "called 'my.cluster'"),
    ],
)
def test_what_cannot_be_adopted(line, cause):
    assert cause in "".join(obstacles.of_cluster(foreign(line)))


def test_accounting_elsewhere_is_refused():
    cluster = foreign("AccountingStorageType=accounting_storage/slurmdbd", dbd={"StorageHost": "db.example.org"})
    assert "Move slurmdbd to the controller" in obstacles.of_database(cluster)[0]


def test_imported_accounts_need_no_change_and_odd_ones_are_left_alone():
    rows = [
        "root|||1||normal|",
        "a||root|3|gres/gpu=4|normal,short|short",
        "a|u||1||normal|",
        "b||root|parent||normal|",
    ]
    database = accounting.Database(
        accounting.parse_rows("normal|0|||||\nshort|5|01:00:00|2|gres/gpu=8||cpu=9", accounting.QOS_FIELDS),
        accounting.parse_rows("\n".join([*rows, "c||b|1||normal|"]), accounting.ASSOCIATION_FIELDS),
        [{"User": "u", "DefaultAccount": "a"}],
    )
    imported = variables.of(foreign(database=database))
    slurm = plan([controller(), host("gpu01", 11, ["gpu_nodes", "partition_batch"])], **imported.variables)[
        "cluster_plans"
    ]["slurm"]
    assert accounting.steps(slurm["qos"], slurm["accounts"], database, set()) == ([], [])
    assert imported.not_carried[-1].endswith(": b, c.")


def test_includes_are_followed_and_a_loop_is_refused(tmp_path):
    (tmp_path / "slurm.conf").write_bytes(b"A=1\r\ninclude more/*.conf\r\n")
    (tmp_path / "more").mkdir()
    (tmp_path / "more/b.conf").write_text('B="x y" # z\nC=a\\#b')
    assert conf_files.parse(list(conf_files.read_lines(tmp_path / "slurm.conf"))).general == {
        "A": "1",
        "B": "x y",
        "C": "a#b",
    }
    (tmp_path / "more/c.conf").write_text("Include ../slurm.conf")
    with pytest.raises(Refusal, match="includes itself"):
        list(conf_files.read_lines(tmp_path / "slurm.conf"))


@given(
    st.dictionaries(st.sampled_from(["A", "Bb", "C_1"]), st.text("a1 =,#/:{", min_size=1).map(str.strip), min_size=1)
)
def test_what_railyard_writes_reads_back(keys):
    assert parsed(syntax.line("PartitionName", "p", keys)).partitions == {"p": keys}
    assert parsed("\n".join(syntax.lines(keys))).general == keys


def test_the_inventory_keeps_times_and_braces_as_text_and_takes_no_password():
    imported = variables.of(foreign('MailProg="{{ x }}"'))._asdict() | {"controller": "ctl"}
    given_to_head = {"ansible_user": "ops", "ansible_become_password": "hunter2"}
    text = adopted_inventory(
        imported, {"slurm_controller": ["head"]}, {"head": given_to_head, "gpu01": {"ansible_host": "bmc"}}
    )
    assert "MailProg: !unsafe '{{ x }}'" in text
    assert "hunter2" not in text
    inventory = yaml.safe_load(text.replace("!unsafe", ""))["all"]
    assert inventory["vars"]["slurm_partitions"][0]["options"]["MaxTime"] == "12:00:00"
    assert {name: each["ansible_host"] for name, each in inventory["hosts"].items()} == {
        "ctl": "head",
        "gpu01": "bmc",
        "gpu02": "192.0.2.9",
    }
