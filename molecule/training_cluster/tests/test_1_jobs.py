"""What a researcher gets from the finished cluster."""

from lab_cluster import eventually

OPEN_DEVICES = """python3 -c '
import errno, os
for minor in range(8):
    try:
        os.open(f"/dev/nvidia{minor}", os.O_RDWR)
    except OSError as error:
        print(errno.errorcode[error.errno])
'"""


def test_an_ordinary_user_gets_16_gpus_on_two_nodes(cluster):
    listed = cluster.user("srun -N2 --gpus-per-node=h100:8 nvidia-smi -L").stdout.splitlines()
    assert len({line.rpartition("UUID: ")[2] for line in listed if "H100" in line}) == 16


def test_the_kernel_refuses_the_gpus_that_a_job_did_not_get(cluster):
    # ENXIO: allowed, and no driver behind the device. EPERM: refused by the cgroup.
    answers = cluster.user(f"srun --gres=gpu:2 {OPEN_DEVICES}").stdout.split()
    assert sorted(answers) == ["ENXIO"] * 2 + ["EPERM"] * 6
    assert cluster.user(f"srun {OPEN_DEVICES}").stdout.split() == ["EPERM"] * 8


def test_accounting_shows_the_gpus_and_their_share_of_cpus_and_memory(cluster):
    job = cluster.user("srun --gres=gpu:2 printenv SLURM_JOB_ID").stdout.strip()
    tres = eventually(lambda: cluster.user(f"sacct -nXP -j {job} -o AllocTRES").stdout.strip()).split(",")
    memory = int(cluster.node("gpu01").partition("RealMemory=")[2].split()[0])
    assert {"gres/gpu=2", "gres/gpu:h100=2", "cpu=24"} <= set(tres)
    assert {f"mem={memory // 4}M", f"mem={memory / 4096:g}G"} & set(tres)


def test_cores_and_memory_are_limited(cluster):
    # Widening its own affinity gets a process no further than its cgroup allows.
    widen = "import os; os.sched_setaffinity(0, range(os.cpu_count())); print(len(os.sched_getaffinity(0)))"
    assert cluster.user(f"srun -c1 python3 -c '{widen}'").stdout.strip() == "1"
    allocate = "srun --mem={} python3 -c 'b = b\"x\" * 300_000_000'"
    assert cluster.user(allocate.format("600M")).rc == 0
    assert cluster.user(allocate.format("100M")).rc != 0


def test_mpi_runs_across_both_nodes_through_pmix(cluster):
    for node in ("gpu01", "gpu02"):
        cluster.root(node, "DEBIAN_FRONTEND=noninteractive apt-get install -yqq --no-install-recommends python3-mpi4py")
    program = (
        "from mpi4py import MPI; world = MPI.COMM_WORLD; "
        "print(MPI.Get_processor_name(), world.size, world.allreduce(world.rank + 1))"
    )
    ran = cluster.user(f"srun --mpi=pmix -N2 --ntasks-per-node=2 --time=2 python3 -c '{program}'")
    assert sorted(ran.stdout.splitlines()) == ["gpu01 4 10"] * 2 + ["gpu02 4 10"] * 2, ran.stderr


def test_ssh_to_a_node_needs_a_job_there_and_stays_within_it(cluster):
    assert not cluster.can_log_in("gpu01", "researcher")
    with cluster.running_job("-w gpu01 --gres=gpu:3"):
        eventually(lambda: cluster.can_log_in("gpu01", "researcher"))
        assert len(cluster.host("gpu01", "researcher").check_output("nvidia-smi -L").splitlines()) == 3
        assert not cluster.can_log_in("gpu02", "researcher")


def test_administrators_get_in_while_slurm_is_down(cluster):
    cluster.root("gpu01", "systemctl stop slurmd munge")
    try:
        assert cluster.can_log_in("gpu01", "deploy")
        assert not cluster.can_log_in("gpu01", "researcher")
    finally:
        cluster.root("gpu01", "systemctl start munge slurmd")


def test_pitfall_the_end_of_one_job_spares_the_same_users_other_job(cluster):
    with cluster.running_job("-w gpu01 --gres=gpu:1", "touch /dev/shm/kept; sleep 2999") as survivor:
        with cluster.running_job("-w gpu01 --gres=gpu:1", "setsid sleep 2998 & sleep 3000"):
            eventually(lambda: cluster.can_log_in("gpu01", "researcher"))
        commands = cluster.root("gpu01", "cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' ' ' || true")
        assert "sleep 2999" in commands
        assert "sleep 2998" not in commands
        assert cluster.job_state(survivor) == "RUNNING"
        assert cluster.user(f"srun --jobid={survivor} --overlap test -e /dev/shm/kept").rc == 0


def test_each_job_has_its_own_tmp_and_shm(cluster):
    assert cluster.user("srun -w gpu01 touch /tmp/left /dev/shm/left").rc == 0
    assert "left" not in cluster.user("srun -w gpu01 ls /tmp /dev/shm").stdout
    eventually(lambda: not cluster.root("gpu01", "find /tmp /dev/shm /var/lib/slurm/job-tmp -name left || true"))


def test_a_job_reaches_its_other_node_over_ssh_without_a_key(cluster):
    assert "id_" not in cluster.user("ls ~/.ssh").stdout
    ran = cluster.user("srun -N2 -w gpu01,gpu02 sh -c '[ $(hostname) = gpu02 ] || ssh -o BatchMode=yes gpu02 hostname'")
    assert ran.stdout == "gpu02\n", ran.stderr


def test_a_researcher_has_modules_and_a_job_that_can_never_run_is_refused(cluster):
    assert cluster.user("bash -lc 'module load nccl && srun printenv NCCL_HOME'").stdout == "/usr\n"
    assert "submission failed" in cluster.user("sbatch -N3 --wrap true").stderr


def test_pitfall_gres_needs_no_nvml(cluster):
    assert cluster.root("gpu01", "find /usr/lib -name gpu_nvml.so") == ""
    assert cluster.root("gpu01", "slurmd -G --conf-server ctl 2>&1").count("Count=4") == 2
    assert "Gres=gpu:h100:8" in cluster.node("gpu01")


def test_jobs_may_lock_as_much_memory_as_slurmd_whatever_the_submitter_may(cluster):
    assert cluster.root("gpu01", "systemctl show -P LimitMEMLOCK slurmd") == "infinity"
    assert cluster.user("ulimit -l 64; srun bash -c 'ulimit -l'").stdout.strip() == cluster.root(
        "gpu01", "bash -c 'ulimit -Hl'"
    )
