"""Why a job ended, waits or hangs."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils import programs
from plugins.module_utils.explain import endings, hangs, nccl_status, output_signs, rank_probe, waiting
from plugins.module_utils.explain.hangs import Process, Sighting
from plugins.module_utils.explain.nccl_status import Status, Suspect
from plugins.module_utils.explain.output_signs import Signs
from plugins.module_utils.explain.run_note import RunNote
from plugins.module_utils.explain.verdict import CAUSES
from plugins.module_utils.slurm import job_details
from plugins.module_utils.slurm.job_details import Queued, Record, Step

NODES = ["gpu01", "gpu02"]
STATES = (
    *("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "DEADLINE", "OUT_OF_MEMORY", "PREEMPTED", "REQUEUED"),
    *("REVOKED", "RESIZING"),
)
FAULT = RunNote(fault_node="gpu02", fault_text="GPU 0000:1a:00 Xid 79", fault_time=1000)
HIT, FATAL = FAULT._replace(fault_hit=1), FAULT._replace(fault_hit=1, fault_fatal=1)
# In the layout of torch.distributed.elastic's ChildFailedError.
TORCHRUN = """Root Cause (first observed failure):
[0]:
  time      : 2026-03-01_08:00:00
  host      : {}.example.org
  rank      : {} (local_rank: 1)
  exitcode  : {} (pid: 4242)
"""
# In the layout of NCCL's src/ras/client_support.cc.
BEHIND = """Warnings
========

#0-0 (78db921d1c117b4a) MISMATCH
  Communicator ranks have different AllReduce operation counts
  7 ranks have launched up to operation 64
  Rank 7 has launched up to operation 60 -- GPU 3 managed by process 77 on node 192.0.2.12
"""
SILENT = """INCOMPLETE
  Missing communicator data from 1 job process
  Process 77 on node 192.0.2.12 managing GPU 3
"""


def ended(state, note=None, output="", end=1010, **facts):
    record = Record("7", state, nodes=NODES, start=1, end=end, **facts)
    return endings.judge(record, note, output_signs.read(output, NODES))


@pytest.mark.parametrize(
    ("state", "note", "facts", "expected"),
    [
        ("FAILED", HIT, {}, ("gpu-fault", "cluster", "gpu02")),
        ("FAILED", HIT, {"end": 90000}, ("failed", "unclear", None)),
        ("TIMEOUT", FATAL, {"end": 90000}, ("gpu-fault", "cluster", "gpu02")),
        ("CANCELLED", HIT, {}, ("cancelled", "nobody", None)),
        ("COMPLETED", FATAL, {}, ("completed", "nobody", None)),
        ("FAILED", FAULT, {}, ("failed", "unclear", None)),
        ("FAILED", RunNote(healthy_nodes=2), {"signal": 11}, ("failed", "job", None)),
        ("NODE_FAIL", None, {"failed_node": "gpu01"}, ("node-failure", "cluster", "gpu01")),
        ("REQUEUED", None, {"failed_node": "gpu01"}, ("node-failure", "cluster", "gpu01")),
        ("COMPLETED", None, {"failed_node": "gpu01"}, ("completed", "nobody", None)),
        ("FAILED", None, {"steps": [Step("0", "OUT_OF_MEMORY", "gpu02")]}, ("out-of-memory", "job", "gpu02")),
        ("FAILED", None, {"output": "torch.OutOfMemoryError: CUDA out of memory."}, ("out-of-memory", "job", None)),
        ("FAILED", None, {"output": "RuntimeError: Connection closed by peer"}, ("failed", "unclear", None)),
        ("REQUEUED", None, {}, ("unknown", "unclear", None)),
    ],
)
def test_an_ending_gets_its_cause_blame_and_node(state, note, facts, expected):
    verdict = ended(state, note, **facts)
    assert (verdict.cause, verdict.blame, verdict.node) == expected


pieces = st.sampled_from(["NVRM: Xid 79", "ECCError: uncorrectable", "\n", "[rank3]: ", TORCHRUN.format("gpu02", 9, 1)])


@given(st.sampled_from(STATES), st.lists(pieces | st.text()).map("".join), st.integers(0, 255), st.booleans())
def test_nothing_that_a_job_prints_puts_the_blame_on_the_cluster(state, output, number, has_note):
    verdict = ended(state, RunNote(healthy_nodes=2) if has_note else None, output, signal=number)
    assert verdict.blame != "cluster"
    assert verdict.cause in set(CAUSES) - {"gpu-fault", "node-failure"}
    assert verdict.node in (None, *NODES)


def test_the_rank_that_failed_first_is_told_from_those_that_only_lost_it():
    output = "[rank9]: ValueError: bad batch\n[rank0]: RuntimeError: Connection closed by peer\n"
    output += TORCHRUN.format("gpu01", 0, 1) + TORCHRUN.format("gpu02", 9, 1)
    assert output_signs.read(output, NODES) == Signs("gpu02", 9, "ValueError: bad batch")
    tasks = "srun: error: gpu01: tasks 0-7: Terminated\nsrun: error: gpu02: task 9: Segmentation fault\n"
    assert output_signs.read(tasks, NODES)[:2] == ("gpu02", 9)
    earlier = "slurmstepd: error: *** JOB 7 ON gpu01 CANCELLED AT 2026-03-01T08:00:00 DUE TO JOB REQUEUE ***\n"
    assert output_signs.read(output + earlier, NODES) == Signs()


@pytest.mark.parametrize(
    ("reason", "words"),
    [
        ("Resources", "in use"),
        ("DependencyNeverSatisfied", "afterok:5, which can no longer"),
        ("ReqNodeNotAvail, Reserved for maintenance", "maintenance window"),
        ("ReqNodeNotAvail, UnavailableNodes:gpu01", "down, drained"),
        ("AssocGrpGRESMinutes", "budget"),
        ("QOSMaxGRESPerUser", "use up a limit"),
        ("QOSMaxGRESPerJob", "than one job may"),
        ("QOSMaxWallDurationPerJobLimit", "--time is longer"),
        ("Something{new}", "does not know (Slurm says: Something{new})"),
    ],
)
def test_a_wait_is_put_in_plain_words(reason, words):
    assert words in waiting.judge(Queued("7", "PENDING", "ann", 0, "afterok:5", reason), 1).what


def row(job, **values):
    return (
        dict.fromkeys(job_details.FIELDS, "")
        | {"JobID": job, "JobIDRaw": "9", "NodeList": "gpu01", "UID": "5"}
        | values
    )


def test_an_old_job_with_the_same_number_is_no_earlier_run():
    rows = [row("9", Submit="1", End="9"), row("9", Submit="900000", End="900100"), row("9", Submit="900100")]
    assert [record.submitted for record in job_details.parse_records(rows)] == [900000, 900100]


@pytest.mark.parametrize(
    ("job", "more", "path"),
    [("4_2", {"StdOut": "l/%x-%A-%3a-%j.%%"}, "/w/l/run-4-002-9.%"), ("9", {}, "/w/slurm-9.out")],
)
def test_the_output_file_is_found_from_its_pattern_or_slurms_default(job, more, path):
    assert job_details.parse_records([row(job, WorkDir="/w", JobName="run", **more)])[0].output_files == [path]


def as_json(*counts, missing=()):
    ranks = [
        {
            "rank": rank,
            "host": "192.0.2.12",
            "pid": 70 + rank,
            "collective_counts": {"AllReduce": count, "Broadcast": 1},
        }
        for rank, count in enumerate(counts)
    ]
    return json.dumps({"communicators": [{"hash": "0x1", "ranks": ranks, "missing_ranks": list(missing)}]})


def test_nccls_answers_name_the_rank_that_is_behind_or_silent():
    assert nccl_status.parse(BEHIND).suspects == (Suspect("192.0.2.12", 77, False),)
    assert nccl_status.parse(SILENT).suspects == (Suspect("192.0.2.12", 77, True),)
    assert nccl_status.parse(as_json(5, 4, 5)).suspects == (Suspect("192.0.2.12", 71, False),)
    assert nccl_status.parse(as_json(5, missing=[{"host": "h", "pid": 3}])).suspects == (Suspect("h", 3, True),)
    assert nccl_status.parse(as_json(5, 5)).counts != nccl_status.parse(as_json(6, 6)).counts


@given(st.sampled_from([BEHIND, SILENT, as_json(5, 4)]), st.integers(0, 300), st.text(max_size=9), st.integers(0, 300))
def test_a_damaged_answer_of_nccls_is_no_crash(answer, cut, noise, resume):
    assert all(isinstance(each.pid, int) for each in nccl_status.parse(answer[:cut] + noise + answer[resume:]).suspects)


def judged(laggard, before=BEHIND, after=BEHIND, answering=NODES):
    def look(seconds):
        spinning = Process("gpu01", 77, "python", 0, 0, False, "R", seconds, 0)
        other = Process("gpu02", 77, "python", 7, 1, False, "S", 0, 0)._replace(**laggard)
        addresses = {node: [f"192.0.2.1{node[-1]}"] for node in answering}
        processes = [each for each in (spinning, other) if each.node in answering]
        return Sighting(seconds, addresses, processes, nccl_status.parse(before), nccl_status.parse(after))

    verdict = hangs.judge("7", NODES, look)
    return verdict.cause, verdict.node, verdict.rank


def test_a_hang_needs_proof():
    assert judged({}) == ("hung", "gpu02", 7)
    assert judged({}, SILENT, SILENT) == ("hung", "gpu02", 7)
    assert judged({"state": "T"}, "", "") == ("hung", "gpu02", 7)
    assert judged({"io_bytes": 10**10}) == ("running", None, None)
    assert judged({"cpu_seconds": 30}) == ("unknown", "gpu02", 7)
    assert judged({"state": "D"}) == ("unknown", "gpu02", 7)
    assert judged({}, after=BEHIND.replace("60", "61")) == ("running", None, None)
    assert judged({"state": "T", "has_terminal": True}, "", "") == ("running", None, None)
    assert judged({"pid": 5}, SILENT.replace("77", "6"), SILENT.replace("77", "6"))[0] == "running"
    assert judged({}, answering=["gpu01"]) == ("unknown", "gpu02", None)
    assert judged({}, answering=[]) == ("unknown", None, None)


# NCCL before 2.28.7: it greets, takes a timeout, refuses the format, and closes after the status.
OLD_NCCL = """
import socket, sys
server = socket.create_server(("127.0.0.1", int(sys.argv[2])))
print(flush=True)
while True:
    with server.accept()[0] as link:
        for line in link.makefile():
            replies = {"CLIENT": "SERVER PROTOCOL 2\\n", "TIMEOUT": "OK\\n", "VERBOSE": sys.argv[1]}
            link.sendall(replies.get(line.split()[0], "ERROR: Unknown command " + line).encode())
            if line.startswith("VERBOSE"):
                break
"""


@pytest.mark.parametrize(("listener", "status"), [("41", nccl_status.parse(BEHIND)), ("42", Status())])
def test_the_probe_sees_real_processes_and_asks_only_its_own_jobs_nccl(listener, status):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    job = {"SLURM_JOB_ID": "41", "SLURM_STEP_ID": "0", "NCCL_RAS_ADDR": f"localhost:{port}"}
    with ExitStack() as stack:

        def start(argv, **variables):
            process = subprocess.Popen(argv, env=job | variables, stdout=subprocess.PIPE, start_new_session=True)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        start([sys.executable, "-c", OLD_NCCL, BEHIND, port], SLURM_JOB_ID=listener).stdout.readline()
        stopped = start(["/bin/sleep", "60"], RANK="5", SLURM_PROCID="1")
        stopped.send_signal(signal.SIGSTOP)
        os.waitpid(stopped.pid, os.WUNTRACED)
        own = job | {"SLURM_STEP_ID": "1", "SLURM_NODEID": "0", "SLURMD_NODENAME": "gpu01"}
        seen = hangs.read(programs.output_of([sys.executable, "-I", rank_probe.__file__, "0"], env=own), 3)
    assert hangs.judge("41", ["gpu01"], lambda _: seen)[-2:] == ("gpu01", 5)
    assert seen.nccl_after == status
