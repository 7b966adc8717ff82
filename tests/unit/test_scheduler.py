"""The scheduler interface, the choice of a scheduler, and the gate with its sources down, damaged and silent."""

import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils import programs
from plugins.module_utils.errors import Refusal
from plugins.module_utils.health import node as health_node
from plugins.module_utils.host import change_mark, declared
from plugins.module_utils.module import Changes
from plugins.module_utils.munge import follower
from plugins.module_utils.scheduler import choice, drains, gate, slurm, usage
from plugins.module_utils.scheduler.interface import Resource
from plugins.module_utils.scheduler.none import NoScheduler
from plugins.module_utils.slurm import commands
from plugins.module_utils.storage import mounts
from plugins.modules import ensure, slurm_idle

DOWN = programs.Outcome(1, "", "slurm_load_node error: Unable to contact slurm controller (connect failure)")
SILENT = programs.Outcome(programs.TIMED_OUT, "", "it gave no answer in 60 s")
MISSING = programs.Outcome(programs.NOT_FOUND, "", "No such file or directory")
CHANGING = "railyard site: its software is changing (unfinished: gpu)"


class Host:
    """The node gpu1: its /proc, its systemd, and Slurm's commands, which keep the node's state."""

    def __init__(self, directory):
        self.directory, self.proc = directory, directory / "proc"
        self.calls, self.failures, self.active = [], {}, {"slurmd"}
        self.state, self.reason, self.queue = "IDLE", "", ""
        self.mountinfo = "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n21 20 0:50 / /data rw - nfs4 server:/data rw\n"
        (self.proc / "self").mkdir(parents=True)
        (self.proc / "self/mountinfo").write_text(self.mountinfo)
        (self.proc / "devices").write_text("Character devices:\n  1 mem\n195 nvidia\n195 nvidiactl\n")
        (directory / "mounts.json").write_text(json.dumps([{"path": "/data", "unit": "data.mount"}]))

    def start(self, name, *files, cwd="/", maps="", mountinfo=None):
        process = self.proc / str(9_000_000 + len(list(self.proc.glob("[0-9]*"))))
        (process / "fd").mkdir(parents=True)
        texts = {"comm": f"{name[:15]}\n", "cmdline": name, "maps": maps, "mountinfo": mountinfo or self.mountinfo}
        for file, text in texts.items():
            (process / file).write_text(text)
        (process / "cwd").symlink_to(cwd)
        for number, path in enumerate(files):
            (process / f"fd/{number}").symlink_to(path)
        return process

    def run(self, argv, *arguments, **options):
        self.calls.append(line := " ".join(argv))
        if failure := next((outcome for words, outcome in self.failures.items() if words in line), None):
            return failure
        if argv[0] == "systemctl":
            return programs.Outcome(0 if self.active.intersection(argv) else 3, "", "")
        if argv[0] == "squeue":
            return programs.Outcome(0, self.queue, "")
        if "State=DRAIN" in argv:
            self.state, self.reason = "IDLE+DRAIN", argv[-1].removeprefix("Reason=")
        elif "State=UNDRAIN" in argv or "State=RESUME" in argv:
            self.state, self.reason = "IDLE", ""
        reason = f"   Reason={self.reason} [root@2026-01-01T00:00:00]\n" if self.reason else ""
        return programs.Outcome(0, f"NodeName=gpu1\n   State={self.state}\n{reason}", "")


@pytest.fixture
def host(tmp_path, monkeypatch):
    host = Host(tmp_path)
    monkeypatch.setattr(programs, "run", host.run)
    monkeypatch.setattr(slurm, "PROCESSES", host.proc)
    monkeypatch.setattr(usage, "PROCESSES", host.proc)
    monkeypatch.setattr(mounts, "MOUNTS", tmp_path / "mounts.json")
    monkeypatch.setattr(choice, "CLUSTER_MARKS", [tmp_path / "hosts"])
    monkeypatch.setattr(change_mark, "MARK", tmp_path / "changed")
    return host


@pytest.fixture
def bare(host):
    host.active = set()
    return host


def obstacle(part="gpu", check_mode=False):
    return gate.take_this_host(choice.for_this_host(), "gpu1", part, gate.disturbed_by(part), check_mode).obstacle


def test_an_idle_node_is_drained_before_the_queue_is_read_and_at_a_fixed_cost(host):
    host.queue = "".join(f"gpu{number}\n" for number in range(2, 1002))
    assert (obstacle(), host.reason) == ("", CHANGING)
    assert host.calls == [
        "systemctl is-active --quiet slurmd",
        "scontrol --all show nodes gpu1",
        f"scontrol update NodeName=gpu1 State=DRAIN Reason={CHANGING}",
        "squeue --all --noheader --format=%N --nodelist=gpu1",
    ]


def test_a_node_with_jobs_stays_in_service(host):
    host.queue = "gpu[1-2]\n"
    assert (obstacle(), host.state) == ("it has jobs", "IDLE")


def test_check_mode_drains_nothing(host):
    assert (obstacle(check_mode=True), host.state) == ("", "IDLE")


@pytest.mark.parametrize("state", ["IDLE+DRAIN", "IDLE+FAIL", "DOWN"])
def test_somebody_elses_reason_stays(host, state):
    host.state, host.reason = state, "recabling"
    assert (obstacle(), host.state, host.reason) == ("", state, "recabling")


def test_a_second_part_joins_the_first_in_the_reason(host):
    assert obstacle("gpu") == obstacle("storage") == ""
    assert host.reason.endswith("(unfinished: gpu, storage)")


@pytest.mark.parametrize("command", ["show nodes", "State=DRAIN", "squeue"])
@pytest.mark.parametrize("failure", [DOWN, SILENT, MISSING])
def test_a_node_that_cannot_ask_slurm_counts_as_busy(host, command, failure):
    host.failures[command] = failure
    assert obstacle().startswith("it cannot tell whether it is busy: `s")


@pytest.mark.parametrize("answer", ["", "\0\0\0", "NodeName=gpu2\n   State=IDLE\n", "NodeName=gpu1 Arch=x86"])
def test_a_damaged_answer_about_the_node_counts_as_busy(host, answer):
    host.failures["show nodes"] = programs.Outcome(0, answer, "")
    assert "cannot tell" in obstacle()


@pytest.mark.parametrize("answer", ["gpu[1-\n", "gpu[x]\n"])
def test_a_damaged_answer_about_the_queue_counts_as_busy(host, answer):
    host.queue = answer
    assert "cannot tell" in obstacle()


def test_a_host_that_slurm_does_not_know_has_no_jobs(host):
    host.failures["show nodes"] = programs.Outcome(1, "Node gpu1 not found\n", "")
    assert obstacle() == ""


@pytest.mark.parametrize("failure", [SILENT, MISSING])
def test_a_silent_systemd_is_not_taken_for_a_stopped_slurmd(host, failure):
    host.failures["systemctl"], host.queue = failure, "gpu[1-2]\n"
    assert obstacle() == "it has jobs"


def test_a_job_that_outlives_slurmd_keeps_its_node_busy(bare):
    bare.start("/usr/sbin/slurmstepd\0infinity")
    assert obstacle() == ""
    bare.start("slurmstepd: [41.batch]")
    assert obstacle() == "Slurm job 41 runs here"


@pytest.mark.parametrize(
    ("complaint", "daemon"),
    [
        ("slurm_load_jobs error: Socket timed out on send/recv operation", "slurmctld"),
        ("slurm_load_node error: Unable to contact slurm controller (connect failure)", "slurmctld"),
        ("sacctmgr: error: _open_persist_conn: failed to open persistent connection to host:ctl:6819", "slurmdbd"),
        ("squeue: error: Munge encode failed: Failed to access", "munge"),
    ],
)
def test_a_silent_daemon_is_named_with_its_remedy(host, complaint, daemon):
    host.failures["squeue"] = programs.Outcome(1, "", complaint)
    with pytest.raises(Refusal, match=f"systemctl restart {daemon}`"):
        commands.jobs()


@given(st.sets(st.sampled_from(["IDLE", "MIXED", "DOWN", "DRAIN", "FAIL", "FUTURE", "NOT_RESPONDING", "UNKNOWN"])))
def test_both_views_of_a_node_agree_on_whether_it_takes_jobs(flags):
    node = commands.SlurmNode(frozenset(flags), "", (), 8)
    assert slurm.state_of(node).takes_jobs == node.takes_jobs


@given(st.text(max_size=400))
def test_a_reason_is_one_short_line_without_quotes(cause):
    reason = drains.make_reason(drains.HEALTH, cause)
    assert (len(reason) <= 200, '"' in reason, len(reason.splitlines())) == (True, False, 1)


def test_the_health_agent_drains_and_returns_its_node_through_the_interface(host, monkeypatch):
    monkeypatch.setattr(health_node, "REFUSED", host.directory / "refused")
    node = health_node.LocalNode("gpu1", choice.for_cluster())
    node.drain("railyard health: Xid 79")
    assert (node.state().fenced, node.state().reason, node.is_idle()) == (True, "railyard health: Xid 79", True)
    node.resume()
    assert node.publish_note("railyard-health seen:1") and node.state().takes_jobs
    assert "scontrol update NodeName=gpu1 Extra=railyard-health seen:1" in host.calls
    with pytest.raises(Refusal, match="scheduler has no node gpu9"):
        health_node.LocalNode("gpu9", choice.for_cluster()).census()


@pytest.mark.parametrize(("reason", "left"), [(follower.DRAIN_REASON, ""), (CHANGING, CHANGING)])
def test_a_new_munge_key_lifts_only_its_own_drain(host, monkeypatch, reason, left):
    monkeypatch.setattr(follower.platform, "node", lambda: "gpu1.example.com")
    host.state, host.reason = "IDLE+DRAIN", reason
    assert (follower.return_to_service(), host.reason) == (True, left)


def test_without_a_scheduler_nothing_pretends_to_be_fenced_moved_or_tested():
    with pytest.raises(Refusal, match="not a node"):
        NoScheduler().fence(["gpu1"], "recabling")
    with pytest.raises(Refusal, match="no scheduler"):
        NoScheduler().move_job("41")
    assert NoScheduler().run_test_job(["gpu1"], 60).verdict == "not run"


def test_a_gpu_in_use_holds_back_only_changes_that_can_disturb_it(bare):
    for name in usage.NVIDIA_PROGRAMS:
        bare.start(name, "/dev/nvidia0", "/dev/nvidiactl")
    assert obstacle("nvidia") == ""
    pid = bare.start("python3", "/dev/null", "/dev/nvidia3").name
    assert (
        obstacle("nvidia") == obstacle("docker") == obstacle("rdma") == f"/dev/nvidia3 is in use by python3 (pid {pid})"
    )
    assert obstacle("storage") == obstacle("scratch") == ""
    assert [call for call in bare.calls if not call.startswith("systemctl")] == []


@pytest.mark.parametrize(
    "use",
    [
        {"files": ["/data/set/a.bin"]},
        {"files": ["/data/log (deleted)"]},
        {"cwd": "/data"},
        {"maps": "7f00-7f10 r--s 00000000 00:32 12      /data/weights.bin\n"},
        {"files": ["/my input/a.bin"], "mountinfo": "9 1 0:50 /set /my\\040input rw - nfs4 server:/data rw\n"},
    ],
)
def test_a_mount_in_use_holds_back_only_changes_that_can_disturb_it(bare, use):
    bare.start("postgres", "/database/file", "socket:[7]", cwd="/database")
    assert obstacle("storage") == ""
    process = bare.start("rsync", *use.get("files", []), **{key: use[key] for key in use if key != "files"})
    assert obstacle("lustre") == obstacle("rdma") == f"/data is in use by rsync (pid {process.name})"
    assert obstacle("nvidia") == ""


def test_a_mount_that_somebody_else_manages_is_not_watched(bare):
    mounts.MOUNTS.write_text(json.dumps([{"path": "/data", "unit": None}]))
    bare.start("rsync", "/data/file")
    assert obstacle("storage") == ""


def test_the_operators_own_session_does_not_count(bare, monkeypatch):
    shell, module = bare.start("sh", cwd="/data/home"), bare.start("python3", cwd="/data/home")
    (shell / "stat").write_text(f"{shell.name} (sh) S 0 1 1")
    (module / "stat").write_text(f"{module.name} (a) b) R {shell.name} 1 1")
    assert "in use" in obstacle("storage")
    monkeypatch.setattr(usage.os, "getpid", lambda: int(module.name))
    assert obstacle("storage") == ""


def test_users_never_hold_back_a_clusters_hosts_without_slurmd(bare):
    bare.start("bash", cwd="/data/home")
    (bare.directory / "hosts").touch()
    assert obstacle("storage") == obstacle("all") == ""
    bare.start("python3", "/dev/nvidia0")
    assert "/dev/nvidia0 is in use" in obstacle("all")
    for daemon in ("sackd", "slurmctld"):
        bare.active = {daemon}
        assert obstacle("all") == ""


@pytest.mark.parametrize("damage", ["", '[{"pa', "7", "[{}]"])
def test_a_damaged_list_of_mounts_counts_as_busy_until_it_is_deleted(bare, damage):
    mounts.MOUNTS.write_text(damage)
    assert "mounts.json is damaged" in obstacle("storage")
    mounts.MOUNTS.unlink()
    assert obstacle("storage") == ""


@pytest.mark.parametrize(("file", "part"), [("devices", "gpu"), ("self/mountinfo", "storage")])
def test_a_host_without_proc_counts_as_busy(bare, file, part):
    (bare.proc / file).unlink()
    assert "cannot tell" in obstacle(part)


@pytest.mark.parametrize("part", ["gpu", "storage"])
def test_a_process_that_cannot_be_read_counts_as_busy_and_one_that_has_ended_does_not(bare, monkeypatch, part):
    def forbidden(link):
        raise PermissionError(13, "Permission denied")

    (bare.proc / "77").mkdir()
    assert obstacle(part) == ""
    pid = bare.start("python3", "/dev/null").name
    monkeypatch.setattr(usage.os, "readlink", forbidden)
    assert f"The open files of process {pid} cannot be read" in obstacle(part)


def test_without_the_driver_no_process_needs_to_be_read(bare):
    (bare.proc / "devices").write_text("Character devices:\n  1 mem\n")
    bare.start("python3", "/dev/nvidia0")
    assert usage.gpus_in_use() == []


def test_a_reboot_waits_for_gpus_and_mounts_and_says_which(bare):
    def ask(*disturbs):
        params = {"name": "gpu1", "part": "gpu", "disturbs": disturbs or slurm_idle.ARGUMENTS["disturbs"]["default"]}
        return slurm_idle.work(SimpleNamespace(params=params, check_mode=False), Changes())

    bare.start("rsync", "/data/file")
    assert ask(Resource.GPUS.value) == {}
    with pytest.raises(Refusal, match="must be idle, but /data is in use by rsync"):
        ask()


class Task:
    """A call of ensure with only_when_idle, whose changes are those in `due`."""

    def __init__(self, monkeypatch, host):
        self.params = {"only_when_idle": "gpu1", "part": "gpu", "disturbs": None, "declaration": None}
        self.check_mode, self.warnings, self.host = False, [], host
        self.due, self.fails_after, self.made = ["write a", "restart b"], None, []
        monkeypatch.setattr(declared, "converge", self.converge)

    def converge(self, module, params, changes):
        for number, change in enumerate(self.due):
            if not self.check_mode:
                if number == self.fails_after:
                    raise Refusal(f"could not {change}")
                self.made.append((change, self.host.state))
            changes.note(change)
        return {}

    def warn(self, text):
        self.warnings.append(text)

    def run(self):
        return ensure.work(self, Changes())


@pytest.fixture
def task(monkeypatch, host):
    return Task(monkeypatch, host)


def test_ensure_asks_nothing_when_nothing_differs(task, host):
    task.due = []
    assert (task.run(), host.calls) == ({}, [])


def test_ensure_changes_an_idle_node_only_after_it_is_drained(task, host):
    assert "change_mark" in task.run()
    assert task.made == [("write a", "IDLE+DRAIN"), ("restart b", "IDLE+DRAIN")]


@pytest.mark.parametrize("answer", [programs.Outcome(0, "gpu1\n", ""), DOWN, SILENT])
def test_ensure_leaves_its_changes_pending_unless_slurm_says_that_the_node_is_idle(task, host, answer):
    host.failures["squeue"] = answer
    assert (task.run()["pending"], task.made, task.warnings) == (task.due, [], [])


def test_ensure_without_a_scheduler_warns_of_what_is_in_use(task, bare):
    cause = f"/dev/nvidia0 is in use by python3 (pid {bare.start('python3', '/dev/nvidia0').name})"
    assert task.run() == {"pending": task.due, "pending_because": cause}
    assert task.warnings == [f"Changes to gpu1 wait, because {cause}: write a, restart b"]
    task.params["disturbs"] = ["mounts"]
    assert "pending" not in task.run()


@pytest.mark.parametrize(("fails_after", "state"), [(0, "IDLE"), (1, "IDLE+DRAIN")])
def test_after_a_failure_only_a_half_changed_node_stays_drained(task, host, fails_after, state):
    task.fails_after = fails_after
    with pytest.raises(Refusal, match="could not"):
        task.run()
    assert host.state == state


def test_the_failure_of_a_change_is_reported_even_if_the_drain_cannot_be_lifted(task, host):
    task.fails_after, host.failures["UNDRAIN"] = 0, DOWN
    with pytest.raises(Refusal, match="could not write a"):
        task.run()


def test_check_mode_is_restored_when_the_prediction_fails(task, monkeypatch):
    monkeypatch.setattr(declared, "converge", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        task.run()
    assert task.check_mode is False


@pytest.mark.parametrize("lift", [slurm.SlurmScheduler.cancel_fence, slurm.SlurmScheduler.release])
def test_slurms_complaint_about_a_drain_counts_only_if_the_drain_stays(host, lift):
    host.failures["scontrol update"] = programs.Outcome(1, "", "slurm_update error: Invalid node state specified")
    host.state = "MIXED"
    lift(slurm.SlurmScheduler(), ["gpu1"])
    host.state = "MIXED+DRAIN+INVALID_REG"
    with pytest.raises(Refusal, match="Invalid node state"):
        lift(slurm.SlurmScheduler(), ["gpu1"])


def test_a_node_whose_slurmd_cannot_start_uses_the_configuration_that_it_last_got(tmp_path, monkeypatch):
    monkeypatch.setattr(commands, "CACHED_CONF", cached := tmp_path / "cached")
    monkeypatch.setattr(commands, "USUAL_CONFS", [usual := tmp_path / "usual"])
    cached.touch()
    assert commands.environment() == {"SLURM_CONF": str(cached)}
    usual.touch()
    assert commands.environment() == {}
