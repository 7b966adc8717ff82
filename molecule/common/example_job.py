"""The example job, with real PyTorch on two nodes."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from lab_cluster import eventually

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


def install(cluster, nodes):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda node: cluster.install(node, "python3-torch"), nodes))
    cluster.write("login", "/home/researcher/without-libuv/sitecustomize.py", WITHOUT_LIBUV)
    assert cluster.user("cp -r /usr/local/share/railyard/example .").rc == 0
