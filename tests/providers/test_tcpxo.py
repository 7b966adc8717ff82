"""The scripts of GPUDirect-TCPXO, with scripts in place of the programs that they call."""

import subprocess

import jinja2
import pytest
import yaml
from driving import ROOT

from plugins.module_utils.acceptance.suite import WITH_TCPXO

ROLE = ROOT / "roles/tcpxo"
PROGRAMS = {
    "docker": """case $1 in
        logs) echo "$SAYS" ;;
        ps) case $* in *--all*) echo old ;; esac ;;
        login) cat > "$DOCKER_CONFIG/token" ;;
        pull) [ -z "$PRIVATE" ] || grep -qs s3cr3t "$DOCKER_CONFIG/token" ;;
    esac""",
    "gcloud": "echo s3cr3t",
    "ip": 'case $* in *" $DOWN") ;; *) echo "2: name inet 192.0.2.1/32" ;; esac',
    "logger": "",
    "sleep": "",
    "seq": "echo 1 2",
    "scontrol": "echo gpu01",
    # It skips its own options.
    "srun": 'while case $1 in -*) ;; *) false ;; esac; do shift; done; exec "$@"',
    "torchrun": 'echo "uses $NCCL_NET" >> "$LOG"',
}


@pytest.fixture
def shell(tmp_path):
    """Runs a script, and returns its outcome and the calls that it made."""
    for name, text in PROGRAMS.items():
        (tmp_path / name).write_text(f'#!/bin/sh\necho "{name} $*" >> "$LOG"\n{text}\n')
        (tmp_path / name).chmod(0o755)

    def run(program, script, *words, **variables):
        (log := tmp_path / "log").write_text("")
        environment = {"PATH": f"{tmp_path}:/usr/bin:/bin", "LOG": log, "TMPDIR": tmp_path, "SLURM_JOB_ID": "7"}
        command = [program, "-c", script, program, *words]
        return subprocess.run(command, env=environment | variables, capture_output=True, text=True), log.read_text()

    return run


@pytest.fixture
def tcpxo(shell, tmp_path):
    defaults = yaml.safe_load((ROLE / "defaults/main.yml").read_text())
    plan = {name.removeprefix("tcpxo_"): value for name, value in defaults.items()}
    script = jinja2.Template((ROLE / "templates/tcpxo.sh.j2").read_text()).render(tcpxo_plan=plan)
    for path in ("/var/lib/tcpxo", "/sys/bus/pci/devices", "/dev/aperture_devices"):
        script = script.replace(path, str(tmp_path))
    return lambda verb, **variables: shell("sh", script, verb, **variables)


def test_the_manager_runs_for_jobs_that_span_nodes(tcpxo):
    done, log = tcpxo("start", SLURM_JOB_NUM_NODES="1")
    assert (done.returncode, log) == (0, "")
    done, log = tcpxo("start", SLURM_JOB_NUM_NODES="2", SAYS="Buffer manager initialization complete")
    assert done.returncode == 0
    assert log.index("rm --force old") < log.index("run --detach --name=railyard-rxdm-7")
    assert tcpxo("start", SLURM_JOB_NUM_NODES="2", SAYS="it crashed")[0].returncode == 1
    assert "--filter=name=^railyard-rxdm-7$" in tcpxo("stop")[1]


@pytest.mark.parametrize("private", ["", "yes"])
def test_the_instances_identity_is_used_only_when_the_registry_wants_one(tcpxo, tmp_path, private):
    done, log = tcpxo("install", PRIVATE=private)
    assert done.returncode == 0
    assert ("gcloud" in log) == bool(private)
    assert "s3cr3t" not in log + done.stdout + done.stderr
    assert not list(tmp_path.glob("*/token"))


def test_slurmd_waits_for_every_interface(tcpxo):
    done, log = tcpxo("apertures", DOWN="enp7s0")
    assert (done.returncode, log.count("sleep")) == (1, 2)
    assert "no IPv4 address on enp7s0." in done.stderr
    assert "sleep" not in tcpxo("apertures", DOWN="none")[1]


@pytest.mark.parametrize(("kernel", "argument"), [("6.8.0-1020-gcp", "DMA_BUF"), ("6.17.0-1008-gcp", '"DMA_BUF"')])
def test_the_modules_source_is_mended_for_the_kernels_that_need_it(tmp_path, kernel, argument):
    (tmp_path / "import-helper.c").write_text("MODULE_IMPORT_NS(DMA_BUF);\n")
    subprocess.run(["sh", ROLE / "files/pre-build.sh", kernel], cwd=tmp_path, check=True)
    assert (tmp_path / "import-helper.c").read_text() == f"MODULE_IMPORT_NS({argument});\n"


@pytest.mark.parametrize("net", ["", "FasTrak"])
def test_the_example_job_and_the_acceptance_test_use_it_where_a_node_has_it(shell, tmp_path, net):
    settings = tmp_path / "tcpxo.sh"
    if net:
        settings.write_text(f"export NCCL_NET={net}\n")
    job = (ROOT / "roles/example/files/train.sbatch").read_text().replace(WITH_TCPXO[-1], str(settings))
    slurm = {"SLURM_JOB_NODELIST": "gpu[01-02]", "SLURM_CPUS_ON_NODE": "1"}
    assert f"uses {net}\n" in shell("bash", job, SLURM_JOB_NUM_NODES="2", **slurm)[1]
    assert "uses \n" in shell("bash", job, SLURM_JOB_NUM_NODES="1", **slurm)[1]
    assert f"uses {net}\n" in shell("sh", '"$@"', *WITH_TCPXO[:-1], settings, "torchrun")[1]
