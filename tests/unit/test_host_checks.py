"""The checks of the host around the GPUs, the site's own, and what a finding asks of the repair service."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulated_repair import NUMBERS, xid

from plugins.module_utils import programs
from plugins.module_utils.errors import Refusal
from plugins.module_utils.health import checks, config, firmware, host_probes, kernel_log, needs, notes, probes, status
from plugins.module_utils.scheduler import usage
from plugins.module_utils.scheduler.interface import Job, NodeState, Reservation
from plugins.module_utils.verdicts import REBOOT, Result, findings, worst

GPU = "0000:13:00.0"


@pytest.fixture
def node(tmp_path):
    settings = config.DEFAULTS | {"sysfs": str(tmp_path), "gpus": [GPU]}
    observations = probes.Observations(settings, None)

    def check(name, **changes):
        return next(each for each in checks.REGISTRY if each.name == name).run(
            probes.Round(settings | changes, observations)
        )

    def write(path, text, mode=0o644):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
        (tmp_path / path).chmod(mode)
        return tmp_path / path

    return SimpleNamespace(check=check, write=write)


@pytest.mark.parametrize(("gib", "level"), [(2015, "pass"), (1990, "pass"), (2016 - 64, "fail"), ("x", "unknown")])
def test_a_missing_memory_module(node, monkeypatch, gib, level):
    monkeypatch.setattr(host_probes, "MEMINFO", node.write("meminfo", f"MemTotal:  {gib * 2**20} kB\n"[:99]))
    assert worst(node.check("memory_size", memory_mib=2015 * 1024)) == level


@pytest.mark.parametrize(
    ("state", "missing", "level"), [("clean", 0, "pass"), ("clean", 1, "warn"), ("broken", "", "fail")]
)
def test_raid(node, state, missing, level):
    node.write("block/md127/md/array_state", f"{state}\n")
    node.write("block/md127/md/degraded", f"{missing}\n")
    assert worst(node.check("raid")) == level


@pytest.mark.parametrize(
    ("kind", "count", "level"), [("fatal", 0, "pass"), ("fatal", 1, "fail"), ("nonfatal", 2, "warn")]
)
def test_pcie_errors(node, kind, count, level):
    node.write(f"bus/pci/devices/{GPU}/aer_dev_{kind}", f"DLP {count}\nTOTAL_ERR_{kind.upper()} {count}\n")
    assert worst(node.check("pcie_errors")) == level


def test_a_process_on_a_gpu_warns_only_when_it_lasts_and_no_job_runs(node, monkeypatch):
    work, levels = [], []
    monkeypatch.setattr(host_probes.choice, "for_own_node", lambda: SimpleNamespace(local_work=lambda _: work))
    monkeypatch.setattr(usage, "gpus_in_use", lambda: ["/dev/nvidia0 is in use by python3 (pid 7)"])
    for work[:] in ([], [], ["a job"], []):
        levels.append(worst(node.check("leftovers")))
    assert levels == ["pass", "warn", "pass", "pass"]

    def cannot_tell():
        raise Refusal("The open files cannot be read.")

    monkeypatch.setattr(usage, "gpus_in_use", cannot_tell)
    assert worst(node.check("leftovers")) == "unknown"


@pytest.mark.parametrize(
    ("script", "level"),
    [("true", "pass"), ("exit 1", "warn"), ("exit 2", "fail"), ("exit 3", "unknown"), ("sleep 9", "unknown")],
)
def test_the_sites_own_programs(node, script, level):
    program = node.write("fans", f"#!/bin/sh\necho fan 2 has stopped; echo more\n{script}\n", 0o755)
    results = node.check("programs", programs=[str(program)], tool_timeout=0.5 if "sleep" in script else 60)
    assert worst(results) == level
    assert level != "fail" or str(findings(results)[0]) == "fans: fan 2 has stopped"
    assert worst(node.check("programs", programs=["/no/such/program"])) == "unknown"


def test_a_tool_that_hangs_for_good_fails_the_node(node, monkeypatch):
    node.write(f"bus/pci/devices/{GPU}/vendor", "")
    monkeypatch.setattr(probes.Path, "exists", lambda _: True)
    levels = []
    for now, exit_status in ((0, 124), (599, 124), (600, 1), (700, 124), (1299, 124), (1300, 124)):
        monkeypatch.setattr(probes.time, "monotonic", lambda now=now: now)
        monkeypatch.setattr(programs, "run", lambda *_, exit_status=exit_status: programs.Outcome(exit_status, "", ""))
        levels.append(worst(node.check("driver")))
    assert levels == ["unknown"] * 5 + ["fail"]


def findings_after(tmp_path, monkeypatch, timed_lines):
    follower = kernel_log.Follower(tmp_path / "kmsg", tmp_path / "state", [], [])
    for number, (now, line) in enumerate(timed_lines):
        monkeypatch.setattr(kernel_log.time, "monotonic", lambda now=now: now)
        with (tmp_path / "kmsg").open("a") as log:
            log.write(f"3,{number},0,-;{line}\n")
        found = findings(follower.results())
    return [(result.check, result.level) for result in found]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["watchdog: BUG: soft lockup - CPU#3 stuck for 22s! [python:12]"], [("lockup", "warn")]),
        (["watchdog: Watchdog detected hard LOCKUP on cpu 7"], [("lockup", "fail")]),
        (["INFO: task python:12 blocked for more than 120 seconds."], []),
        (["INFO: task python:12 blocked for more than 120 seconds."] * 3, [("lockup", "warn")]),
        (["Watchdog hard LOCKUP[12]: segfault at 0 ip 0"], []),
    ],
)
def test_lockups(tmp_path, monkeypatch, lines, expected):
    assert findings_after(tmp_path, monkeypatch, list(enumerate(lines))) == expected


@pytest.mark.parametrize(
    ("crashes", "expected"),
    [
        ([(0, 13), (600, 13), (1200, 13)], [("xid", "warn")]),
        ([(0, 13), (1, 13), (2, 13), (3, 13)], []),
        ([(at, bus) for at in (0, 600, 1200) for bus in (13, 14)], []),
    ],
)
def test_application_xids_warn_when_they_keep_hitting_one_gpu_alone(tmp_path, monkeypatch, crashes, expected):
    lines = [(at, f"NVRM: Xid (PCI:0000:{bus}:00): 31, pid=4, name=python3, MMU Fault") for at, bus in crashes]
    assert findings_after(tmp_path, monkeypatch, lines) == expected


def test_firmware_is_compared_within_one_kind_of_node(tmp_path):
    def note(model, vbios):
        xml = f"<product_name>{model}</product_name><vbios_version>{vbios}</vbios_version>"
        return NodeState(note=notes.as_text([], False, 2**40, firmware=firmware.digest(xml, tmp_path)))

    states = {
        "a": note("H100", 1),
        "b": note("H100", 1),
        "odd": note("H100", 2),
        "c": note("H200", 3),
        "d": note("H200", 4),
    }
    assert [line.split(": ")[1] for line in status.lines(states, {}) if "firmware" in line] == ["odd"]


def test_status_shows_how_long_a_node_is_out_its_jobs_and_a_window(monkeypatch):
    monkeypatch.setattr(status.time, "time", lambda: 20_000)
    states = {"a": NodeState(gpus=8), "b": NodeState(gpus=8, fenced=True, reason="recabling", since=5600)}
    window = Reservation("maint", 19_000, 30_000, ["a", "b"], True)
    lines = status.lines(states, {}, [Job("7", "ada", "running", ["b"])], [window])
    assert lines[:2] == ["Nodes: 2 (1 maintenance, 1 drained)", "GPUs: 16 (0 in service, 0 allocated)"]
    assert "Out of service: b: recabling [for 4 h] [jobs: 7 of ada]" in lines
    assert lines[-1].startswith("Maintenance: maint: now, until ")


def test_the_hardest_need_wins_and_every_lost_gpu_is_listed():
    assert needs.of([xid(119, 2), xid(79, 5), xid(74, 6)], NUMBERS) == ("reboot", "xid Xid 79", (2, 5))
    assert needs.of([Result("xid", "fail", "GPU Xid 79", REBOOT, "Xid 79")], NUMBERS).lost_gpus == ()
    assert needs.of([Result("mounts", "fail", "/home is not mounted", "mount it"), xid(13)], NUMBERS) is None


@given(st.text(min_size=1), st.text(), st.sets(st.integers(0, 15)), st.booleans())
def test_a_need_survives_the_note_whatever_its_texts(fault, text, gpus, claims):
    need = needs.Need("power-cycle", fault[:40], tuple(sorted(gpus)))
    note = notes.read(notes.as_text([Result("xid", "fail", text)], claims, 5, need, "ab/cd"))
    assert (note.need.step, note.need.lost_gpus, note.checks, note.claims) == (
        need.step,
        need.lost_gpus,
        ("xid:fail",),
        claims,
    )
