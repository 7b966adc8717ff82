"""The example, with real PyTorch on two of three nodes."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from lab_cluster import eventually, lab

NODES = ("gpu01", "gpu02", "gpu03")
STEPS = 4000
# Debian's torchrun ignores USE_LIBUV, and has no libuv. With this, the example's usual rendezvous over TCP runs on it.
WITHOUT_LIBUV = """from torch.distributed import TCPStore
start = TCPStore.__init__
TCPStore.__init__ = lambda *arguments, **options: start(*arguments, **options | {"use_libuv": False})
"""


class Training:
    def __init__(self, cluster, environment="PYTHONPATH=~/without-libuv"):
        self.cluster = cluster
        options = f"--steps={STEPS} --checkpoint-seconds=0.5 --timeout-seconds=60"
        submit = f"OMP_NUM_THREADS=1 {environment} sbatch --parsable --gpus-per-node=1 --mem=2G train.sbatch {options}"
        self.job = cluster.user(f"cd example && {submit}").stdout.strip()
        self.checkpoints = f"~researcher/example/checkpoints-{self.job}"

    def output(self):
        return self.cluster.user(f"cat example/train-{self.job}.out").stdout

    def wait_for(self, pattern, seconds=240):
        try:
            return eventually(lambda: re.search(pattern, self.output(), re.DOTALL), seconds)
        except AssertionError:
            pytest.fail(f"no {pattern!r} in:\n{self.output()[-3000:]}")

    def under_way(self):
        """Returns its two nodes, once it has checkpoints."""
        self.wait_for(r"(Saved step.*){3}")
        return self.cluster.root("ctl", f"scontrol show hostnames $(squeue -h -j {self.job} -o %N)").split()

    def saved(self):
        return [
            int(step) for step in re.findall(r"step-(\d+)\.pt", self.cluster.root("login", f"ls {self.checkpoints}"))
        ]

    def weights(self):
        weights = self.wait_for(r"Final weights (\w+)")[1]
        eventually(lambda: self.cluster.job_state(self.job) == "COMPLETED")
        return weights

    def starts(self):
        return [int(step) for step in re.findall(r"Starting at step (\d+) with 2 ranks", self.output())]


@pytest.fixture(scope="module")
def undisturbed(cluster, site):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda node: cluster.install(node, "python3-torch"), NODES))
    cluster.write("login", "/home/researcher/without-libuv/sitecustomize.py", WITHOUT_LIBUV)
    assert cluster.user("cp -r /usr/local/share/railyard/example .").rc == 0
    training = Training(cluster)
    weights = training.weights()
    assert training.starts() == [0]
    assert len(training.saved()) == 3
    return weights


def test_it_survives_the_loss_of_a_node(cluster, undisturbed):
    training = Training(cluster)
    victim = training.under_way()[1]
    lab("stop", victim)
    try:
        last = max(training.saved())
        assert training.weights() == undisturbed
    finally:
        lab("start", victim)
    assert training.starts() == [0, last]
    assert 0 < last < STEPS
    assert "Attempt 2 on" in training.output()


def test_in_a_container_it_survives_a_killed_rank_and_a_truncated_checkpoint(cluster, undisturbed):
    # The image is BusyBox, and borrows the node's PyTorch.
    borrowed = ",".join(f"{path}:{path}" for path in ("/usr", "/etc/alternatives", "/etc/ld.so.cache"))
    training = Training(cluster, f"RENDEZVOUS=file IMAGE=/home/containers/tiny.sqsh MOUNTS={borrowed}")
    node = training.under_way()[1]
    process = cluster.root(node, "grep -lsz '^LOCAL_RANK=' /proc/[0-9]*/environ | cut -d/ -f3")
    assert " /etc/nccl.conf " in cluster.root(node, f"kill -STOP {process}; sleep 1; cat /proc/{process}/mountinfo")
    *_, good, newest = training.saved()
    cluster.root("login", f"truncate -s 1000 {training.checkpoints}/step-*0{newest}.pt")
    cluster.root(node, f"kill -9 {process}")
    assert training.weights() == undisturbed
    assert training.starts() == [0, good]
    assert f"{newest}.pt, which is damaged" in training.output()
