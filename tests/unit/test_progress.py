"""The display of `railyard run`, on streams of events. test_dry_run.py has it behind the real ansible-runner."""

import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.slurm.hostlist import expand
from railyard.changes import OWN_CODE_CHANGE, shorten
from railyard.diffs import Diffs
from railyard.host_ranges import as_range
from railyard.progress import Progress


class Screen(io.StringIO):
    def __init__(self, is_terminal=False):
        super().__init__()
        self.is_terminal, self.now = is_terminal, 0
        self.progress = Progress(self, clock=lambda: self.now)

    def isatty(self):
        return self.is_terminal

    def send(self, kind, stdout="", **data):
        self.progress.handle({"event": kind, "stdout": stdout, "event_data": data})

    def wait(self, seconds):
        for _ in range(seconds):
            self.now += 1
            self.progress.tick()

    def end(self, status=0):
        self.progress.finish(status)
        return [" ".join(line.split()) for line in self.getvalue().splitlines()]


def begin_a_slow_install(screen):
    screen.send("playbook_on_task_start", task="role : Install")
    for host in ("gpu1", "gpu2", "gpu3"):
        screen.send("runner_on_start", host=host)
    screen.send("runner_on_ok", host="gpu1", res={})


def test_a_task_is_one_line_with_its_errors_and_warnings():
    screen = Screen()
    screen.send("playbook_on_task_start", task="role : Install")
    screen.send("runner_on_ok", host="a", res={"changed": True, "warnings": ["old kernel"]})
    for host in ("gpu1", "gpu2"):
        screen.send("runner_on_failed", host=host, res={"msg": "no space"})
    assert screen.end(2) == [
        "0:00 Install 1 changed, 2 failed",
        "a: Warning: old kernel",
        "gpu[1-2]: no space",
        "Failed (exit status 2) after 0:00, with 1 change.",
    ]


def test_a_log_hears_of_a_long_task_twice_a_minute():
    screen = Screen()
    begin_a_slow_install(screen)
    screen.wait(89)
    assert screen.end()[:3] == [
        "0:30 Install still running on gpu[2-3]",
        "1:00 Install still running on gpu[2-3]",
        "1:29 Install 1 ok",
    ]


@pytest.mark.parametrize(("columns", "ending"), [(120, "1 ok, still running on gpu[2-3]"), (12, "Inst")])
def test_a_terminal_has_one_line_with_a_running_clock(monkeypatch, columns, ending):
    monkeypatch.setenv("COLUMNS", str(columns))
    screen = Screen(is_terminal=True)
    begin_a_slow_install(screen)
    screen.wait(61)
    shown = screen.getvalue().rpartition("\r\x1b[K")[2]
    assert shown.startswith(" 1:01  Inst")
    assert shown.endswith(ending)
    assert "\n" not in screen.getvalue()


def test_a_notice_outside_any_task_has_no_nameless_line():
    screen = Screen()
    screen.send("warning", "\x1b[1;35m[WARNING]: No inventory\x1b[0m")
    screen.send("playbook_on_play_start")
    screen.send("playbook_on_no_hosts_matched", "skipping: no hosts matched")
    assert screen.end()[:2] == ["[WARNING]: No inventory", "No play has any host. Check the inventory and --limit."]


def test_messages_name_their_hosts_only_when_they_differ():
    screen = Screen()
    screen.send("playbook_on_task_start", task="Say")
    for host, message in (("a1", "up"), ("a2", "up"), ("a3", "down")):
        screen.send("runner_on_ok", host=host, task_action="ansible.builtin.debug", res={"msg": message})
    assert screen.end()[1:3] == ["a[1-2]: up", "a3: down"]


def test_a_dry_run_lists_a_reboot_and_survives_other_modules_keys():
    screen = Screen()
    screen.send("playbook_on_start", "\r\nDRY RUN ****")
    screen.send("playbook_on_task_start", task="Mine")
    screen.send("runner_on_ok", host="a", res={"changed": True, "changes": {"x": 1}, "pending": True})
    screen.send("runner_on_ok", host="b", task_action="ansible.builtin.reboot", res={"changed": True})
    assert screen.end()[2:-1] == [
        *("Would change:", "a", 'the task "Mine"'),
        *("Would restart, stop or drain:", "b", "reboot"),
    ]


@pytest.mark.parametrize(
    ("change", "is_own_code"),
    [
        ("write /usr/local/sbin/railyard-hosts", True),
        ("set /usr/local/lib/railyard to 0755", True),
        ("create /usr/local/libexec/railyard/", True),
        ("run /usr/local/libexec/railyard/build-nccl-tests", False),
        ("write /usr/local/lib/railyard-mine/a", False),
        ("write /etc/railyard/scripts/prolog/a", False),
    ],
)
def test_what_counts_as_railyards_own_code(change, is_own_code):
    assert shorten(change) == (OWN_CODE_CHANGE if is_own_code else change)


@pytest.mark.parametrize(
    ("diff", "shown"),
    [
        ({"after_header": "f", "before": "", "after": "\x7fELF\0"}, "(binary or too large, so no diff)"),
        ({"after_header": "f", "src_larger": 104448}, "(binary or too large, so no diff)"),
        ({"after_header": "f", "before": "a", "after": "a\n"}, "\\ No newline at end of file"),
        ({"before": {"path": "f", "mode": "0600"}, "after": {"path": "f", "mode": "0644"}}, '+  "mode": "0644",'),
    ],
)
def test_diffs_that_are_not_plain_text(diff, shown):
    diffs = Diffs()
    diffs.add("a", diff, ())
    assert diffs.lines()[0] == "a: f"
    assert f"  {shown}" in diffs.lines()


@pytest.mark.parametrize(
    ("hosts", "written"),
    [
        ("gpu04 gpu01 gpu02 gpu03 gpu09 login", "gpu[01-04,09],login"),
        ("n9 n10 n11", "n[9-11]"),
        ("gpu1.rack7 gpu2.rack7", "gpu[1-2].rack7"),
        ("r1n1 r1n2 r2n1 r2n2 r2n3", "r1n[1-2],r2n[1-3]"),
    ],
)
def test_ranges(hosts, written):
    assert as_range(hosts.split()) == written


@given(st.sets(st.from_regex(r"[ab]?[0189]{0,3}(-[01]{1,2})?x?", fullmatch=True).filter(bool), max_size=40))
def test_a_range_names_exactly_its_hosts(hosts):
    assert sorted(expand(as_range(hosts))) == sorted(hosts)
