"""`railyard run`, through the real ansible-runner and the real `ensure`, on hosts that are temporary directories."""

import os
import re
import signal
import subprocess
import sys
import time

import pytest
import yaml

from railyard import cli, progress

COMMAND = [sys.executable, "-c", "import sys; from railyard.cli import main; sys.exit(main())", "run", "play.yml"]
HOSTS = ["gpu01", "gpu02", "gpu03", "gpu04", "ctl"]
# A restart and a busy node would need this machine's systemd and Slurm, so this module reports them as ensure does.
REPORT = """
from ansible.module_utils.basic import AnsibleModule
from ansible_collections.railyard.gpu.plugins.module_utils.module import run_module

def work(module, changes):
    if module.params["busy"]:
        return {"pending": ["install nvidia-driver"]}
    changes.note("restart chrony")
    return {}

run_module({"busy": {"type": "bool"}}, work)
"""


def ensure(name, files, keywords):
    owner = {"owner": str(os.getuid()), "group": str(os.getgid())}
    return {"name": name, "railyard.gpu.ensure": {"files": [owner | file for file in files]}, **keywords}


def make_site(directory, *tasks):
    """Each host works in a directory of its own, so that one relative path names a different file on each."""
    (directory / "library").mkdir()
    (directory / "library/report.py").write_text(REPORT)
    hosts = {}
    for host in HOSTS:
        (directory / host).mkdir()
        python = directory / host / "python"
        python.write_text(f'#!/bin/sh\ncd {directory / host}\nexec {sys.executable} "$@"\n')
        python.chmod(0o755)
        hosts[host] = {"ansible_connection": "local", "ansible_python_interpreter": str(python)}
    (directory / "hosts.yml").write_text(yaml.safe_dump({"all": {"hosts": hosts}}, sort_keys=False))
    plays = [
        {"hosts": "localhost", "gather_facts": False, "tasks": []},
        {"hosts": "all", "gather_facts": False, "tasks": list(tasks)},
    ]
    (directory / "play.yml").write_text(yaml.safe_dump(plays))


def run(directory, *options, status=0):
    done = subprocess.run([*COMMAND, "-i", "hosts.yml", *options], cwd=directory, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def files_in(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def dry_run(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    on_gpus = {"when": "inventory_hostname != 'ctl'"}
    once = {"run_once": True}
    own_code = ["lib/railyard/dry_run_test.py", "sbin/railyard-dry-run-test", "libexec/railyard/dry-run-test"]
    make_site(
        site,
        ensure("Configure time", [{"path": "time.conf", "block": "server new"}], keywords=on_gpus),
        {"name": "Restart", "report": {"busy": "{{ inventory_hostname == 'gpu04' }}"}} | on_gpus,
        ensure(
            "Configure the driver",
            [{"path": "driver.conf", "content": "{{ 'odd' if inventory_hostname == 'gpu02' else 'usual' }}\n"}],
            keywords=on_gpus,
        ),
        # These are real paths of this machine, so the task is in check mode whatever the command line says.
        ensure(
            "Install the agent",
            [{"path": f"/usr/local/{path}", "content": "import agent\n"} for path in own_code],
            keywords={"check_mode": True},
        ),
        ensure(
            "Configure Slurm",
            [{"path": "{{ item }}", "content": "Name=\x1b[2J\n"}],
            keywords=once | {"delegate_to": "ctl", "loop": ["slurm.conf"]},
        ),
        ensure("Write a key", [{"path": "key", "secret_content": "sesame-one"}], keywords=once),
        ensure("Write a token", [{"path": "sesame-two", "content": "sesame-three"}], keywords=once | {"no_log": True}),
        ensure("Write a report", [{"path": "report", "content": "sesame-four"}], keywords=once | {"diff": False}),
        {"name": "Say hello", "debug": {"msg": "hello"}},
    )
    for host in HOSTS:
        (site / host / "time.conf").write_text(f"# of {host}\n")
    before = files_in(site)
    output = run(site, "-CD", "--limit", "gpu*,ctl")
    assert files_in(site) == before
    return output


def test_a_change_is_shown_once_with_its_hosts_as_a_range(dry_run):
    assert dry_run.count("+server new") == 1
    assert "\n    gpu[01-04]: time.conf\n      @@ " in dry_run
    assert "    gpu[01,03-04]: driver.conf\n      @@ -0,0 +1 @@\n      +usual\n" in dry_run
    assert "    gpu02: driver.conf\n      @@ -0,0 +1 @@\n      +odd\n" in dry_run
    assert dry_run.count("hello\n") == dry_run.count("restart chrony") == 1


def test_a_delegated_change_is_shown_on_the_host_that_gets_it(dry_run):
    assert "\n    ctl: slurm.conf\n" in dry_run


def test_railyards_own_code_is_one_line(dry_run):
    assert "import agent" not in dry_run
    assert "/usr/local" not in dry_run
    assert dry_run.count("update Railyard's own code") == 1


def test_a_dry_run_ends_with_what_would_change_restart_or_wait(dry_run):
    *closing, verdict = dry_run.rpartition("\n\n")[2].splitlines()
    assert [re.sub(r"/\S+/key", "key", line) for line in closing] == [
        "Would change:",
        "  ctl,gpu[01-04]",
        "    update Railyard's own code",
        "  gpu[01-04]",
        "    write time.conf",
        "    write driver.conf",
        "  ctl",
        "    write slurm.conf",
        "  gpu01",
        "    write key (secret, so no diff)",
        '    the task "Write a token"',
        "    write report",
        "Would restart, stop or drain:",
        "  gpu[01-03]",
        "    restart chrony",
        "Would wait for jobs to end:",
        "  gpu04",
        "    install nvidia-driver",
    ]
    assert re.fullmatch(r"The dry run took \S+ and changed nothing. 5 hosts would change, and 1 would wait.", verdict)
    assert re.search(r"Restart +1 waiting, 3 would change\n", dry_run)


def test_secrets_and_control_characters_stay_out(dry_run):
    assert "sesame" not in dry_run
    assert "\x1b" not in dry_run


def test_a_play_that_the_limit_leaves_out_prints_nothing(dry_run):
    assert re.search(r"^ *\d+:\d\d  (\S*)", dry_run, re.MULTILINE)[1] == "Configure"
    assert "no hosts" not in dry_run


def copy(name, path, content, **keywords):
    """For real changes. ensure would also leave a mark of them in this machine's /run."""
    destination = "{{ playbook_dir }}/{{ inventory_hostname }}/" + path
    return {"name": name, "copy": {"dest": destination, "content": content}, **keywords}


def test_a_real_run_counts_only_what_it_changed(tmp_path):
    make_site(
        tmp_path,
        ensure("Look", [{"path": "later", "content": "x"}], keywords={"check_mode": True}),
        {"name": "Restart", "report": {"busy": False}},
        copy("Write", "a", "new\n", run_once=True),
        copy("Hide", "{{ item }}", "sesame", no_log=True, loop=["b"]),
    )
    output = run(tmp_path, "--diff", "--limit", "gpu01,gpu02")
    assert (tmp_path / "gpu01/a").read_text() == "new\n"
    assert f"    gpu01: {tmp_path}/gpu01/a\n      @@ -0,0 +1 @@\n      +new\n" in output
    assert "    gpu[01-02]: restart chrony\n" in output
    assert "sesame" not in output
    assert re.search(r"\nDone after \S+, with 5 changes.\n$", output)


def test_a_dry_run_that_changed_something_or_failed_says_so(tmp_path):
    make_site(
        tmp_path,
        copy("Write anyway", "a", "x", check_mode=False),
        {"name": "Refuse", "fail": {"msg": "no {{ item }}"}, "loop": ["space"]},
    )
    output = run(tmp_path, "--check", "--limit", "gpu01,gpu02", status=2)
    assert "    gpu[01-02]: no space\n" in output
    assert 'check_mode: false:\n  gpu[01-02]\n    the task "Write anyway"\nThe dry run failed' in output


def test_a_task_that_prints_nothing_still_shows_that_it_is_alive(tmp_path, monkeypatch, capsys):
    make_site(tmp_path, {"name": "Sleep", "command": "sleep {{ 14 if inventory_hostname == 'gpu02' else 0 }}"})
    monkeypatch.setattr(progress, "QUIET_SECONDS", 1)
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # ansible-runner would keep pytest's Ctrl-C.
    monkeypatch.chdir(tmp_path)
    assert cli.main(["run", "play.yml", "-i", "hosts.yml", "--limit", "gpu01,gpu02"]) == 0
    assert len(re.findall(r"Sleep +still running on gpu02\n", capsys.readouterr().out)) >= 2


def test_ctrl_c_stops_the_run(tmp_path):
    make_site(tmp_path, {"name": "Sleep", "shell": f"touch {tmp_path}/began; sleep 20; touch {tmp_path}/ended"})
    command = [*COMMAND, "-i", "hosts.yml", "--limit", "ctl"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (tmp_path / "began").exists():
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert "Failed (exit status 254)" in process.communicate()[0]
    assert not (tmp_path / "ended").exists()
