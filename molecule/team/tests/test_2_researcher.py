"""docs/researchers.md, line by line, as a user of the directory."""

import re
import shlex
import subprocess
import sys
import urllib.request

import example_job
import pytest
from explained_jobs import Jobs
from lab_cluster import ROOT, eventually

PAGE = (ROOT / "docs/researchers.md").read_text()
# Lab hosts reach neither PyPI nor a registry, and Debian's PyTorch needs a file to meet at.
LAB_SETTINGS = "export PIP_NO_INDEX=1 PIP_FIND_LINKS=/home/wheels RENDEZVOUS=file OMP_NUM_THREADS=1"
SMALL_SYSTEM = """
cd /home; rm -rf debian; mkdir -p debian/etc debian/tmp; cp /etc/debian_version debian/etc
for program in /bin/sh /bin/cat; do cp -L --parents $program $(ldd $program | grep -o '/[^ ]*') debian; done
"""

pytestmark = pytest.mark.usefixtures("idle")


def follow(cluster, heading, before=""):
    """Runs a section's commands in a login shell, and stops at the first that fails."""
    section = PAGE.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    commands = "".join(re.findall(r"```sh\n(.*?)```", section, re.DOTALL))
    assert commands
    commands = commands.replace("docker://debian:13", "/home/debian").replace("scancel $job", "echo job $job on $node")
    script = f"{LAB_SETTINGS}\n{before}\nset -e\n{commands}"
    ran = cluster.host("login", "veteran").run(f"timeout 400 bash -lc {shlex.quote(script)} </dev/null 2>&1")
    print(ran.stdout)
    assert ran.rc == 0
    return ran.stdout


def test_the_test_follows_every_section_that_has_commands():
    sections = re.findall(r"^## (.*)\n((?:(?!^## ).*\n)*)", PAGE, re.MULTILINE)
    source = (ROOT / __file__).read_text()
    assert [name for name, text in sections if "```sh" in text and f'follow(cluster, "{name}"' not in source] == []


def test_the_login_message_and_a_first_job(cluster):
    session = ["ssh", "-tt", *ssh_options(cluster), f"veteran@{cluster.address('login')}"]
    greeting = subprocess.run(session, input="exit\n", capture_output=True, text=True, timeout=60, check=True).stdout
    assert all(text in greeting for text in ("cluster lab", "/home/modulefiles", "/usr/local/share/railyard/example"))
    said = follow(cluster, "A first job")
    assert (said.count("GPU 0: "), said.count("GPU 1: ")) == (2, 1)


def test_software(cluster):
    wheels = cluster.scratch / "wheels"
    for_the_hosts = ["--python-version=3.13", "--only-binary=:all:", "--quiet", f"--dest={wheels}"]
    subprocess.run([sys.executable, "-m", "pip", "download", *for_the_hosts, "jupyterlab"], check=True)
    cluster.upload("login", wheels, "/home/wheels")
    cluster.root("login", SMALL_SYSTEM)
    cluster.write("login", "/home/modulefiles/own/1.lua", 'setenv("OWN", "loaded")\n')
    said = follow(cluster, "Software")
    assert all(text in said for text in ("nccl/system", "own/1", cluster.root("login", "cat /etc/debian_version")))
    assert "openmpi" not in said
    tools = "module load own; srun sh -c 'echo $OWN; command -v git nano tmux perf | wc -l; git --version >&2'"
    assert cluster.host("login", "veteran").check_output(f"bash -lc {shlex.quote(tools)}").split()[0] == "loaded"
    assert cluster.host("login", "veteran").run("srun apptainer exec --nv tools.sif cat /dev/null").rc == 0
    assert cluster.host("login", "veteran").run("srun perf --version").rc == 0


def ssh_options(cluster):
    given = shlex.split(cluster.lab_inventory()["vars"]["ansible_ssh_common_args"])
    return [*given, "-i", str(cluster.inventory.with_name("id_ed25519")), "-o", "BatchMode=yes"]


def test_jupyter_is_reached_through_the_login_node(cluster):
    said = follow(cluster, "Jupyter or VS Code in an allocation")
    port, token = re.search(r"127.0.0.1:(\d+)/lab\?token=(\w+)", said).groups()
    node = re.search(r"job \d+ on (\w+)", said)[1]
    assert said.count("H100") == 1
    assert cluster.root("login", "stat -c %a ~veteran/jupyter.out") == "600"
    # As with -J, which would not pass the lab's key and options on to the first hop.
    jump = shlex.join(["ssh", *ssh_options(cluster), "-W", f"{node}:22", f"veteran@{cluster.address('login')}"])
    forward = ["-o", f"ProxyCommand={jump}", "-L", f"{port}:127.0.0.1:{port}", f"veteran@{cluster.address(node)}"]
    command = ["ssh", *forward[:-1], *ssh_options(cluster), forward[-1], "echo ready; sleep 60"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as tunnel:
        assert tunnel.stdout.readline() == "ready\n"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://127.0.0.1:{port}/api/kernelspecs?token={token}", timeout=30) as answer:
            assert b"python3" in answer.read()
        tunnel.terminate()


def test_without_pytorch_the_example_fails_at_once_and_says_how_to_get_it(cluster):
    submit = "sbatch --parsable --gpus-per-node=1 --export=PATH=/usr/local/bin:/no-torch -o missing.out"
    tools = "mkdir -p /no-torch; for name in bash env head scontrol srun; do ln -sf /usr/bin/$name /no-torch; done"
    for node in ("gpu01", "gpu02"):
        cluster.root(node, tools)
    job = cluster.user(f"{submit} /usr/local/share/railyard/example/train.sbatch").stdout.strip()
    eventually(lambda: cluster.job_state(job) == "FAILED")
    assert "pip install torch" in cluster.user("cat missing.out").stdout


def test_training_and_accounts(cluster, pytorch):
    assert "Final weights" in follow(cluster, "Training on several nodes")
    said = follow(cluster, "Accounts, budgets and preemption")
    assert all(text in said for text in ("frugal", "gres/gpu=60", "vision"))


def test_a_preempted_example_resumes_from_its_checkpoint(cluster, pytorch):
    training = example_job.Training(cluster, "PYTHONPATH=~/without-libuv SBATCH_QOS=spot")
    training.under_way()
    jobs = Jobs(cluster)
    urgent = jobs.submit("--qos=urgent -N2 --gpus-per-node=8 --time=5", "true")
    eventually(lambda: cluster.job_state(urgent) == "COMPLETED", 120)
    saved = max(training.saved())
    jobs.start_again(training.job)
    training.wait_for(r"(Starting at step.*){2}")
    assert training.starts() == [0, saved]
    assert training.weights()
