"""The agent itself, with files and a scheduler of the test's."""

import json
import re
import time
from pathlib import Path

import pytest
import yaml
from builders import controller, gpu_nodes, plan
from simulated_slurm import Slurm

from plugins.module_utils import metrics
from plugins.module_utils.health import agent, checks, config, kernel_log, notes, probes, status
from plugins.module_utils.health.history import History
from plugins.module_utils.health.policy import Policy
from plugins.module_utils.scheduler.interface import NodeState
from plugins.module_utils.storage import mounts
from plugins.module_utils.verdicts import Result, findings

ROOT = Path(__file__).parents[2]
XID = "NVRM: Xid (PCI:0000:13:00): 79, GPU has fallen off the bus."
UNCORRECTED = "EDAC MC0: 1 UE memory read error on DIMM_A1 (channel:0 slot:0)"
CORRECTED = "EDAC MC0: {} CE memory read error on DIMM_A1 (channel:0 slot:0)"
DISK = "I/O error, dev nvme0n1, sector 2048 op 0x1:(WRITE)"
FILES = {
    "config": (config, "CONFIG"),
    "last-good": (config, "LAST_GOOD"),
    "history": (agent, "HISTORY"),
    "verdict": (agent, "VERDICT"),
    "clear": (agent, "CLEAR"),
    "kmsg": (agent, "KERNEL_LOG"),
    "mounts": (mounts, "MOUNTS"),
    "metrics": (metrics, "DIRECTORY"),
}
DAMAGE = [
    *(b"", b'{"na', b"\xff\0", b"[]", b"7", b"null", b"{}", b"[1, [[1]]]", b'{"format": 1}', b'{"format": 9}'),
    b'{"format": 1, "time": "x", "event": "drain", "faults": 3, "reason": null}',
    None,
]


def planned(**changes):
    return plan([controller(), *gpu_nodes(1)])["hosts"]["gpu01"]["health"] | {"memory_mib": 0} | changes


def one_round(settings):
    return checks.run_checks(probes.Round(settings, probes.Observations(settings, None)), continuous=False)


def log(directory, *lines):
    count = len((directory / "kmsg").read_text().splitlines())
    with (directory / "kmsg").open("a") as file:
        file.writelines(f"3,{number},0,-;{line}\n" for number, line in enumerate(lines, count))


@pytest.fixture
def node(tmp_path, monkeypatch):
    for name, (module, constant) in FILES.items():
        monkeypatch.setattr(module, constant, tmp_path / name)
    (tmp_path / "kmsg").touch()
    (tmp_path / "config").write_text(json.dumps(planned(sysfs=str(tmp_path))))
    monkeypatch.setattr(agent, "RUN", tmp_path)
    monkeypatch.setitem(config.DEFAULTS, "sysfs", str(tmp_path))
    scheduler = Slurm(2).nodes[0]
    monkeypatch.setattr(agent, "LocalNode", lambda *_: scheduler)
    return scheduler


@pytest.mark.parametrize("name", ["config", "history", "verdict", "xids.json", "mounts", "metrics", "clear"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_no_damaged_or_unwritable_file_stops_a_drain(node, tmp_path, name, damage):
    (tmp_path / name).unlink(missing_ok=True)
    (tmp_path / name).mkdir() if damage is None else (tmp_path / name).write_bytes(damage)
    log(tmp_path, UNCORRECTED)
    running = agent.Agent(*config.load_config())
    running.check()
    running.look()
    assert node.reason.startswith("railyard health: ")


def test_the_last_good_settings_outlive_a_damaged_file(node, tmp_path):
    config.keep_as_last_good(planned(drain=False))
    (tmp_path / "config").write_text("{")
    settings, found = config.load_config()
    assert (settings["drain"], [result.level for result in found]) == (False, ["warn"])


def test_the_settings_without_a_file_are_the_roles_defaults():
    defaults = yaml.safe_load((ROOT / "roles/health/defaults/main.yml").read_text())
    del defaults["health_enabled"]
    assert {name: config.DEFAULTS[name.removeprefix("health_")] for name in defaults} == defaults
    assert config.DEFAULTS.keys() == planned().keys()


def test_the_first_releases_settings_and_xids_are_read(node, tmp_path):
    released = {key: value for key, value in planned().items() if key not in ("adapter_bus_ids", "max_drained")}
    (tmp_path / "config").write_text(json.dumps(released))
    (tmp_path / "xids.json").write_text('[4, [["Xid", 79, "0000:13:00", ""]]]')
    assert config.load_config() == (planned(adapter_bus_ids={}), [])
    agent.Agent(*config.load_config()).look()
    assert "Xid 79" in node.reason


@pytest.mark.parametrize("damage", DAMAGE[:-1])
def test_a_damaged_verdict_is_unknown(node, tmp_path, damage):
    (tmp_path / "verdict").write_bytes(damage)
    assert agent.show_verdict(planned(), 0) == 2


def test_a_check_that_breaks_leaves_the_others_findings(node, tmp_path, monkeypatch):
    (tmp_path / "mounts").write_text("[{")
    monkeypatch.setattr(probes.acs, "judge", lambda *_: 1 / 0)
    found = findings(one_round(planned(sysfs=str(tmp_path), adapters=[], min_free_mib=0)))
    assert [(result.check, result.level) for result in found] == [
        ("gpus", "fail"),
        ("acs", "unknown"),
        ("mounts", "unknown"),
    ]
    assert "it has 0 of 8 GPUs" in found[0].text


def test_checks_that_share_a_probe_run_it_once_and_break_together(node, tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(probes.ports, "find_port", lambda *_: calls.append(None) or 1 / 0)
    found = findings(one_round(planned(sysfs=str(tmp_path), gpus=[], bridges=[], min_free_mib=0)))
    assert [(result.check, result.level) for result in found] == [("ports", "unknown"), ("subnet", "unknown")]
    assert len(calls) == 1


def test_a_broken_reader_of_the_kernels_log_does_not_stop_the_other_checks(node, monkeypatch):
    monkeypatch.setattr(kernel_log.Follower, "results", lambda _: 1 / 0)
    running = agent.Agent(*config.load_config())
    running.check()
    running.look()
    assert "it has 0 of 8 GPUs" in node.reason


@pytest.mark.parametrize(
    ("scope", "reason"), [(checks.Scope.NODE, "railyard health: fan 2"), (checks.Scope.SHARED, "")]
)
def test_one_row_in_the_registry_makes_a_check_run_and_gives_it_its_scope(node, monkeypatch, scope, reason):
    fans = checks.Check("fans", scope, lambda this_round: [Result("fans", "fail", "fan 2")])
    monkeypatch.setattr(checks, "REGISTRY", [fans])
    running = agent.Agent(*config.load_config())
    running.check()
    running.look()
    assert (node.reason, json.loads(agent.VERDICT.read_text())["findings"]) == (reason, ["fan 2"])


def test_the_argument_spec_and_the_manual_list_the_registrys_checks():
    spec = yaml.safe_load((ROOT / "roles/health/meta/argument_specs.yml").read_text())["argument_specs"]["variables"]
    assert sorted(spec["options"]["health_skip"]["choices"]) == sorted(check.name for check in checks.REGISTRY)
    rows = re.findall(r"^\| `(\w+)` \| (node|shared) \|", (ROOT / "docs/health.md").read_text(), re.MULTILINE)
    assert sorted(rows) == sorted((check.name, check.scope.value) for check in checks.REGISTRY)


def test_no_probe_reports_under_a_name_that_the_registry_lacks():
    """Such a result would be dropped."""
    sources = "".join(path.read_text() for path in (ROOT / "plugins/module_utils/health").glob("*.py"))
    names = {*re.findall(r'\bResult\(\s*"(\w+)"', sources), *probes.gpus.CHECKS, *kernel_log.kernel_signs.CHECKS}
    assert names - {check.name for check in checks.REGISTRY} == {"agent", "budget"}


def test_a_skipped_check_is_not_run(node, tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(mounts, "silent", asked.append)
    (tmp_path / "mounts").write_text('[{"path": "/data"}]')
    one_round(planned(sysfs=str(tmp_path), skip=["mounts"]))
    assert asked == []


def test_a_renamed_adapter_is_no_fault_and_a_missing_one_is(node, tmp_path):
    settings = planned(sysfs=str(tmp_path), gpus=[], adapters=["mlx5_0", "mlx5_1"])
    # The first adapter now has the name that the second had, and the second is gone.
    (tmp_path / "bus/pci/devices/0000:40:00.0/infiniband/mlx5_1").mkdir(parents=True)
    (port := tmp_path / "class/infiniband/mlx5_1/ports/1").mkdir(parents=True)
    (port / "state").write_text("4: ACTIVE\n")
    found = [result.text for result in findings(one_round(settings)) if result.check == "ports"]
    assert found == ["port mlx5_1 at 0000:41:00.0 is missing"]


def test_a_drain_whose_cause_the_history_has_lost_waits_for_every_check():
    scheduler = Slurm(2).nodes[0]
    scheduler.slurm.update(scheduler.name, fenced=True, reason="railyard health: GPU 0 has 2 errors")
    policy = Policy(planned(), History(None), scheduler)
    for now in range(0, 100, 10):
        policy.step([Result("driver", "unknown", "nvidia-smi failed"), Result("xid", "pass")], now)
    assert scheduler.reason
    for now in range(100, 130, 10):
        policy.step([Result("driver", "pass"), Result("xid", "pass")], now)
    assert not scheduler.reason


def test_a_shared_fault_does_not_bring_back_a_node_that_struck_out():
    slurm = Slurm(2, strikes=1)
    first, second = slurm.nodes
    first.step([Result("xid", "fail", "Xid 79")], 0)
    for now in range(10, 300, 10):
        for each in (second, first):
            each.step([Result("xid", "pass"), Result("mounts", "fail", "/data hangs")], now)
    assert "it keeps failing" in first.reason


def test_what_the_kernel_logged_ends_when_its_cause_does(tmp_path, monkeypatch):
    def found(*lines):
        log(tmp_path, *lines)
        follower = kernel_log.Follower(tmp_path / "kmsg", tmp_path / "state", [], [])
        return {result.check: result.level for result in findings(follower.results())}

    (tmp_path / "kmsg").touch()
    assert found(CORRECTED.format(1), "a[1]: segfault at 0 ip 0 sp 0 error 4 in NVRM: GPU marked for reset[1+1]") == {}
    reset = "NVRM: GPU1 nvCheckOkFailedNoLog: Check failed: Reset required [NV_ERR_RESET_REQUIRED] (0x00000062)"
    host = {"host_memory": "warn", "nvme": "warn"}
    assert found(reset, DISK, CORRECTED.format(300)) == host | {"xid": "fail"}
    assert found("NVRM: loading NVIDIA UNIX Open Kernel Module") == host
    assert found(UNCORRECTED)["nvme"] == "warn"
    tomorrow = time.monotonic() + 86401
    monkeypatch.setattr(time, "monotonic", lambda: tomorrow)
    assert found() == {"host_memory": "fail"}
    kernel_log.Follower(tmp_path / "kmsg", tmp_path / "state", [], []).forget()
    assert found() == {}


def test_status_names_the_nodes_whose_agent_is_stopped_or_hung():
    extras = {
        "runs": notes.as_text([], False, time.time()),
        "stopped": "",
        "hung": notes.as_text([], False, time.time() - 3600),
        "foreign": "rack 4",
    }
    lines = status.lines({name: NodeState(gpus=8, note=extra) for name, extra in extras.items()}, {})
    assert [line.split(": ")[:2] for line in lines[3:]] == [
        ["No health agent runs", "stopped, hung"],
        ["State idle", ", ".join(extras)],
    ]


def test_a_healthy_agent_renews_its_note_and_asks_nothing_else():
    slurm, calls = Slurm(1), []
    slurm.nodes[0].step([], 0)
    slurm.meanwhile = lambda: calls.append(None)
    for now in range(30, 3601, 30):
        slurm.nodes[0].step([], now)
    assert (len(calls), notes.read(slurm.states["gpu0000"].note).written_at) == (12, 3600)
