"""railyard-job, on real jobs."""

import shlex
import time

import example_job
from lab_cluster import eventually, lab

from plugins.module_utils.explain.watch import GRACE_SECONDS

HEALTHY = "passed their health checks"


def is_cleared(told):
    return HEALTHY in told["what"]


def test_jobs_that_end_on_healthy_nodes_are_never_blamed_on_hardware(cluster, jobs):
    cluster.root("gpu02", "mkdir -p /run/railyard-lab/load; echo 90 40960 >/run/railyard-lab/load/0")
    late = jobs.submit("--time=1 -w gpu02 --gpus=8 -J '<img src=x onerror=alert(1)>'")
    done = jobs.submit("--gpus=1", "srun true")
    crash = "test $SLURM_PROCID = 0 || { echo 'ValueError: Xid 79, GPU has fallen off the bus'; exit 3; }"
    failed = jobs.submit("-w gpu01,gpu03 -N2 --gpus-per-node=1", f"srun sh -c {shlex.quote(crash)}")
    starved = jobs.submit("-w gpu04", "srun python3 -c 'data = b\"x\" * 2**30'")
    cancelled = jobs.start("--gpus=1")
    waiting = jobs.submit(f"--dependency=afterok:{cancelled}")

    assert f"afterok:{cancelled}" in jobs.settled(waiting, "pending", lambda told: "depends" in told["what"])["what"]
    assert jobs.settled(cancelled, "running")["node"] is None
    cluster.user(f"scancel {cancelled}")
    assert "its owner" in jobs.settled(cancelled, "cancelled")["what"]
    assert jobs.settled(done, "completed")["node"] is None
    told = jobs.settled(failed, "failed", is_cleared)
    assert (told["blame"], told["node"], told["rank"]) == ("job", "gpu03", 1)
    assert jobs.settled(starved, "out-of-memory")["node"] == "gpu04"
    use = jobs.settled(late, "time-limit", lambda told: told["efficiency"]["idle_gpus"], 150)["efficiency"]
    assert (use["gpus"], use["idle_gpus"], use["gpu_busy_percent"], use["gpu_memory_peak_mib"]) == (8, 7, 11, 40960)


def test_an_array_is_summed_up_and_each_task_has_its_own_note(cluster, jobs):
    array = jobs.submit("--array=1-3 --gpus=1", "sleep 7; test $SLURM_ARRAY_TASK_ID != 2")
    told = jobs.settled(array, "failed", is_cleared)
    assert [task["cause"] for task in told["tasks"]] == ["completed", "failed", "completed"]
    assert told["job"] == f"{array}_2"
    jobs.settled(f"{array}_3", "completed", lambda told: told["efficiency"]["gpu_busy_percent"] is not None)
    held = jobs.submit("--array=1-500 --hold")
    assert f"scontrol release {held}`" in jobs.settled(held, "pending")["advice"]
    assert jobs.explain(f"{held}_7")["cause"] == "pending"


def test_a_preempted_job(jobs):
    victim = jobs.start("-p low -w gpu01 --gpus=8", user="colleague")
    jobs.submit("-w gpu01 --gpus=8", "sleep 5")
    jobs.settled(victim, "preempted")


def test_a_gpus_fault_is_blamed_only_for_the_run_that_held_that_gpu(cluster, jobs):
    hit = jobs.start("-w gpu01 --gpus=1", "until [ -e go ]; do sleep 1; done; exit 1")
    beside = jobs.start("-w gpu01 --gpus=1", "until [ -e go ]; do sleep 1; done; exit 1")
    moved = jobs.start("-w gpu02 --gpus=8")
    jobs.requeue(moved)
    # A fault right after a run's end still counts for that run.
    time.sleep(GRACE_SECONDS + 1)
    for node in ("gpu01", "gpu02"):
        lab("fault", node, "xid79")
    try:
        assert jobs.settled(moved, "gpu-fault")["node"] == "gpu02"
        cluster.user(f"touch go; scontrol requeue {moved}")
        told = jobs.settled(hit, "gpu-fault", lambda told: told["runs"][-1]["end"])
        assert (told["node"], told["blame"]) == ("gpu01", "cluster")
        assert "Xid 79" in told["what"]
        assert jobs.settled(beside, "failed", lambda told: "Xid 79" in told["what"])["blame"] == "unclear"
    finally:
        for node in ("gpu01", "gpu02"):
            lab("heal", node)
    eventually(lambda: "DRAIN" not in cluster.node("gpu02"), 120)
    jobs.start_again(moved)
    told = jobs.settled(moved, "running", lambda told: len(told["runs"]) == 3)
    assert [run["cause"] for run in told["runs"]] == ["unknown", "gpu-fault", "running"]


def test_an_applications_xid_is_the_jobs_own_failure(cluster, jobs):
    job = jobs.start("-w gpu03 --gpus=8", "until [ -e crash ]; do sleep 1; done; exit 1")
    lab("fault", "gpu03", "xid13")
    cluster.user("sleep 3; touch crash")
    assert jobs.settled(job, "failed", is_cleared)["blame"] == "job"
    lab("heal", "gpu03")


def test_a_checkpoint_is_no_hang_and_idle_ranks_are_unknown(jobs):
    saving = "if [ $RANK = 0 ]; then while :; do head -c 2M /dev/zero >checkpoint; sleep .2; done; fi; sleep 3000"
    options = "-N2 --gpus-per-node=1"
    writing = jobs.start(options, f"srun sh -c 'export RANK=$SLURM_PROCID; exec sh -c \"$0\"' '{saving}'")
    idle = jobs.start(options, "srun sh -c 'RANK=$SLURM_PROCID exec sleep 3000'")
    jobs.settled(writing, "running", lambda told: "checkpoint" in told["what"])
    jobs.settled(idle, "unknown", lambda told: "No rank" in told["what"])


def test_a_stopped_rank_of_the_pytorch_example_is_named(cluster, jobs):
    example_job.install(cluster, ["gpu01", "gpu02"])
    others = jobs.start("-w gpu03,gpu04 -N2 --gpus-per-node=8")
    training = example_job.Training(cluster)
    assert training.under_way() == ["gpu01", "gpu02"]
    assert jobs.explain(training.job)["cause"] == "running"
    worker = "$(pgrep -nf '^[^ ]*python[^ ]* -u train.py')"
    rank = int(cluster.root("gpu02", f"grep -z ^RANK= /proc/{worker}/environ | tr -dc 0-9"))
    cluster.root("gpu02", "pkill -STOP -f '^[^ ]*python[^ ]* -u train.py'")
    stopped_at = time.monotonic()
    told = jobs.explain(training.job)
    seconds = time.monotonic() - stopped_at
    print(f"Named after {seconds:.0f} s: {told['what']}")
    assert (told["cause"], told["node"], told["rank"]) == ("hung", "gpu02", rank)
    assert seconds < 120
    assert jobs.explain(training.job, "root")["rank"] == rank
    assert "Only its owner" in jobs.explain(training.job, "colleague")["what"]
    assert cluster.user(told["advice"].split("`")[1]).rc == 0
    assert jobs.explain(training.job)["cause"] != "hung"
    assert cluster.job_state(others) == "RUNNING"


def test_output_is_read_only_as_its_owner(cluster, jobs):
    cluster.write("login", "/root/private", "KeyError: only for root\n", "600")
    own = jobs.submit("-o own.out", "echo KeyError: mine; exit 1")
    linked = jobs.submit("-o linked.out", "ln -sf /root/private linked.out; exit 1")
    jobs.settled(own, "failed", lambda told: "KeyError: mine" in told["what"])
    assert "KeyError: mine" in jobs.explain(own, "root")["what"]
    assert "KeyError" not in jobs.explain(own, "colleague")["what"]
    jobs.settled(linked, "failed")
    assert "KeyError" not in jobs.explain(linked, "root")["what"]


def test_jobs_run_while_the_recorder_or_the_ledger_is_down_and_their_notes_come_later(cluster, jobs):
    cluster.root("ctl", "systemctl stop railyard-ledger")
    cluster.root("gpu03", "systemctl stop railyard-recorder; rm -r /run/railyard-recorder")
    unseen, delayed = (jobs.submit(f"-w {node} --gpus=1", "sleep 6; exit 1") for node in ("gpu03", "gpu04"))
    for job in (unseen, delayed):
        assert "not all of them have reported" in jobs.settled(job, "failed")["what"]
    cluster.root("ctl", "systemctl start railyard-ledger")
    cluster.root("gpu03", "systemctl start railyard-recorder")
    jobs.settled(delayed, "failed", is_cleared, 90)
    assert "DRAIN" not in cluster.node("gpu03")


def test_only_root_can_report_to_the_ledger(cluster, site):
    script = "from railyard_node.explain.messages import *; send(load_settings(), {'kind': 'run', 'node': 'gpu01'})"
    said = cluster.host("ctl", "researcher").run(f'PYTHONPATH=/usr/local/lib/railyard python3 -B -c "{script}"')
    assert "only root may report" in said.stderr


def test_bad_input_and_a_silent_database_get_clear_answers(cluster, jobs):
    assert "is not a job's id" in cluster.user("railyard-job '1;2'").stderr
    assert "shows you no job 99999" in cluster.user("railyard-job 99999").stderr
    waiting = jobs.submit("--hold")
    cluster.root("ctl", "systemctl stop slurmdbd")
    try:
        told = jobs.explain(waiting)
        assert "slurmdbd does not answer" in cluster.user("railyard-usage").stderr
    finally:
        cluster.root("ctl", "systemctl start slurmdbd")
    assert told["cause"] == "pending"
    assert "slurmdbd does not answer" in told["gaps"][0]
