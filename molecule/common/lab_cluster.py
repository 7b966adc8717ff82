"""Drives the lab and the playbooks as an operator would."""

import io
import json
import os
import re
import shlex
import signal
import subprocess
import tarfile
import time
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import testinfra
import yaml

from railyard.lab import system
from railyard.lab.layout import Layout

ROOT = Path(__file__).resolve().parents[2]


def lab(*words, check=True):
    return subprocess.run(["railyard", "lab", *words], capture_output=True, text=True, check=check, timeout=600)


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.5)
    return value


def run_ansible(command, kill_at=None, cwd=ROOT, env=None):
    """`kill_at` is a pattern for a task's name, a count of such tasks, and perhaps seconds into the last of them."""
    pattern, count, delay = (*kill_at, 0)[:3] if kill_at else ("", 0, 0)
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    lines = []
    with subprocess.Popen(
        ["timeout", "3000", *command], cwd=cwd, env=env, text=True, start_new_session=True, **streams
    ) as process:
        for line in process.stdout:
            lines.append(line)
            if count and re.match(rf"TASK \[.*{pattern}", line) and not (count := count - 1):
                time.sleep(delay)
                kill_tree(process.pid)
                break
    return subprocess.CompletedProcess(command, process.returncode, "".join(lines))


def kill_tree(pid):
    """Ansible's workers have sessions of their own."""
    with suppress(ProcessLookupError, FileNotFoundError):
        os.kill(pid, signal.SIGSTOP)
        for child in [
            child for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()
        ]:
            kill_tree(int(child))
        os.kill(pid, signal.SIGKILL)


class Run:
    def __init__(self, process):
        self.status = process.returncode
        self.raw = process.stdout
        # Ansible folds long lines.
        self.text = " ".join(self.raw.split()).replace("''", "'")
        self.summary = self.text.rpartition(": Summary]")[2]
        tasks = re.split(r"^TASK \[", self.raw, flags=re.MULTILINE)[1:]
        self.changed_tasks = [task.partition("]")[0] for task in tasks if "\nchanged: " in task]
        self.changed = {host: int(count) for host, count in re.findall(r"(\S+) : ok=\d+ changed=(\d+)", self.text)}


class Cluster:
    def __init__(self, scratch):
        self.scratch = scratch
        self.inventory = Path(lab("inventory").stdout.strip())

    def lab_inventory(self):
        return yaml.safe_load(self.inventory.read_text())["all"]

    def address(self, name):
        groups = self.lab_inventory()["children"].values()
        return next(group["hosts"][name]["ansible_host"] for group in groups if name in group["hosts"])

    def write_inventory(self, groups, **variables):
        """Only the lab's connection settings. A group maps each name to a lab host, or to (host, variables)."""
        connection = {key: value for key, value in self.lab_inventory()["vars"].items() if key.startswith("ansible_")}

        def entry(target):
            host, own = target if isinstance(target, tuple) else (target, {})
            return {"ansible_host": self.address(host), **own}

        children = {
            group: {"hosts": {name: entry(target) for name, target in hosts.items()}} for group, hosts in groups.items()
        }
        path = self.scratch / "hosts.yml"
        path.write_text(
            yaml.safe_dump({"all": {"vars": connection | variables, "children": children}}, sort_keys=False)
        )
        return path

    def lab_variables(self):
        """What the lab's own inventory sets, for a test that writes another."""
        return {key: value for key, value in self.lab_inventory()["vars"].items() if not key.startswith("ansible_")}

    def play(self, playbook, *options, inventory=None, ok=True, kill_at=None, **variables):
        (self.scratch / "vars.json").write_text(json.dumps(variables))
        command = ["ansible-playbook", "-i", str(inventory or self.inventory), playbook, *options]
        process = run_ansible([*command, "-e", f"@{self.scratch}/vars.json"], kill_at)
        if kill_at:
            assert process.returncode == -signal.SIGKILL, process.stdout[-2500:]
            return Run(process)
        failures = re.findall(r"^fatal: .*?(?=^\S)", process.stdout, re.MULTILINE | re.DOTALL)
        errors = "".join(text[:700] + text[700:][-1300:] for text in failures)
        assert ok is None or (process.returncode == 0) == ok, errors + process.stdout[-2500:]
        return Run(process)

    def apply_roles(self, host, *roles, ok=True, options=(), **variables):
        """A play of somebody's own, on one host that is in no group."""
        inventory, playbook = self.write_lone_inventory(host), self.scratch / "own-play.yml"
        play = {"hosts": "all", "gather_facts": False, "become": True}
        playbook.write_text(json.dumps([play | {"roles": [f"railyard.gpu.{role}" for role in roles]}]))
        return self.play(str(playbook), *options, inventory=inventory, ok=ok, **variables)

    def write_lone_inventory(self, host):
        """With the lab's connection settings and mirrors, and none of its cluster's variables."""
        known = self.lab_inventory()
        of_cluster = ("railyard_cluster_name", "slurm_config_overrides", "users_list", "storage_mounts")
        variables = {key: value for key, value in known["vars"].items() if key not in of_cluster}
        nodes = known["children"]["gpu_nodes"]
        path = self.scratch / "alone.yml"
        path.write_text(json.dumps({"all": {"hosts": {host: variables | nodes["vars"] | nodes["hosts"][host]}}}))
        return path

    def site(self, *options, **variables):
        return self.play("site.yml", *options, **variables)

    @cache  # noqa: B019 - one cluster lives as long as the tests
    def host(self, name, user="root"):
        key = self.inventory.with_name("id_ed25519")
        options = self.lab_inventory()["vars"]["ansible_ssh_common_args"] + " -o BatchMode=yes"
        # No shared connection: each command is a new login, which PAM judges anew.
        return testinfra.get_host(
            f"ssh://{user}@{self.address(name)}",
            ssh_identity_file=str(key),
            ssh_extra_args=options.replace("%", "%%"),
            controlpersist=0,
        )

    def root(self, name, script):
        return self.host(name).check_output(f"sh -ec {shlex.quote(script)}")

    def upload(self, name, source, target):
        """Copies a directory. Links within it stay within it."""

        def as_root(entry):
            if entry.issym():
                entry.linkname = os.path.relpath(entry.linkname, (source / entry.name).parent)
            return entry.replace(uid=0, gid=0, uname="root", gname="root", deep=False)

        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as tar:
            tar.add(source, ".", filter=as_root)
        script = f"mkdir -p {target}; tar -x -C {target} --no-overwrite-dir"
        subprocess.run(["railyard", "lab", "ssh", name, "--", script], input=archive.getvalue(), check=True)

    def write(self, name, path, text, mode="644"):
        self.root(name, f"printf %s {shlex.quote(text)} | install -D -m {mode} /dev/stdin {path}")

    def install(self, name, packages):
        apt = "DEBIAN_FRONTEND=noninteractive apt-get -yqq --no-install-recommends"
        self.root(name, f"{apt} update; {apt} install {packages}")

    def fit_docker_to_the_lab(self, name):
        """A lab host can give Docker no network and no overlay."""
        without_network = {"bridge": "none", "iptables": False, "ip6tables": False, "ip-forward": False}
        self.write(name, "/etc/docker/daemon.json", json.dumps(without_network | {"storage-driver": "vfs"}))

    def set_hardware(self, name, **changes):
        """Changes parts of a host's profile."""
        profile = json.loads(self.root(name, "cat /opt/railyard-lab/profile.json"))
        for part, value in changes.items():
            profile[part] = profile[part] | value if isinstance(value, dict) else value
        self.write(name, "/opt/railyard-lab/profile.json", json.dumps(profile))
        self.root(name, "/opt/railyard-lab/hardware.py")

    def destroy(self, name):
        """The next `lab up` makes a bare host of that name."""
        lab("stop", name)
        system.podman("rm", "--volumes", Layout.from_environment().container(name))

    def grow(self, nodes):
        """New nodes start from a copy of gpu01's disk, because installing packages on dozens takes an hour."""
        layout = Layout.from_environment()
        copy = f"localhost/{layout.prefix}-copy"
        self.root("gpu01", "systemctl disable slurmd railyard-health")
        system.podman("commit", "--change", f"LABEL {layout.label}", layout.container("gpu01"), copy)
        self.root("gpu01", "systemctl enable slurmd railyard-health")
        lab("up", "--nodes", str(nodes), "--image", copy)

    def start_from_image_of(self, host):
        """The hosts that the lab creates from now on start from this one's disk."""
        layout = Layout.from_environment()
        image = f"localhost/{layout.prefix}-{host}"
        system.podman("commit", "--change", f"LABEL {layout.label}", layout.container(host), image)
        self.destroy(host)
        lab("up", "--nodes", str(len(self.lab_inventory()["children"]["gpu_nodes"]["hosts"])), "--image", image)

    def user(self, script):
        return self.host("login", "researcher").run(script)

    def can_log_in(self, name, user):
        return lab("ssh", "--user", user, name, "--", "true", check=False).returncode == 0

    def node(self, name):
        return self.root("ctl", f"scontrol show node {name}")

    def job_state(self, job):
        return self.root("ctl", f"squeue -h -t all -j {job} -o %T")

    @contextmanager
    def running_job(self, options, script="sleep 3000", on="login"):
        submitted = self.host(on, "researcher").run(
            f"sbatch --parsable --no-requeue -o /dev/null {options} --wrap {shlex.quote(script)}"
        )
        assert submitted.rc == 0, submitted.stderr
        job = submitted.stdout.strip()
        try:
            eventually(lambda: self.job_state(job) == "RUNNING")
            yield job
        finally:
            self.host("ctl").run(f"scancel {job}")
            eventually(lambda: job not in self.root("ctl", "squeue -h -o %i").split())

    def fingerprint(self, name, home="/home"):
        """Changes when any file that a run could touch does."""
        places = f"/etc /usr/local {home} /var/lib/dpkg/status /var/lib/railyard /var/lib/railyard-scripts"
        return self.root(name, f"find {places} -printf '%p %T@ %m %U\\n' 2>/dev/null | sort | sha256sum")
