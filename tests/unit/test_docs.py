"""The manual's commands can be pasted, and its links lead somewhere."""

import argparse
import re
import shlex
from pathlib import Path

import pytest
import yaml
from ansible.cli.playbook import PlaybookCLI

from railyard import cli

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
PLAYBOOKS = {path.stem for path in ROOT.glob("playbooks/[!_]*.yml")}
CODE_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
CODE_SPAN = re.compile(r"`([^`]+)`")
# At the start of a command, also within a pipeline or $(...). A drain's reason, such as "railyard site:", is none.
RAILYARD = re.compile(r"(?:^ *(?:\$ |\w+=\S+ )*|[|;&(] *)(?:[\w./]*/bin/)?railyard (?![\w ]+:(?: |$))")
EXPLAINS_ANSIBLE_PLAYBOOK = ROOT / "docs/first-cluster.md"
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


class Parser(Exception):
    """Carries the command's parser out of `main`, before anything runs."""


@pytest.fixture(scope="module")
def parser():
    def hand_over(self, *_arguments, **_options):
        raise Parser(self)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Parser) as raised:
        patch.setattr(argparse.ArgumentParser, "parse_known_args", hand_over)
        cli.main([])
    return raised.value.args[0]


def code_lines(text):
    """The lines of the shell's code blocks, and the code spans. Other blocks show files and output."""
    blocks = [body for language, body in CODE_BLOCK.findall(text) if language in ("sh", "bash", "console")]
    spans = [" ".join(span.split()).replace("\\|", "|") for span in CODE_SPAN.findall(CODE_BLOCK.sub("", text))]
    return [line for body in blocks for line in body.replace("\\\n", " ").splitlines()] + spans


def commands(text):
    """The arguments of each railyard command, up to the shell's next operator or comment."""
    for line in code_lines(text):
        for start in RAILYARD.finditer(line):
            lexer = shlex.shlex(line[start.end() :], posix=True, punctuation_chars=True)
            lexer.whitespace_split = True
            words = []
            for word in lexer:
                if set(word) <= set(lexer.punctuation_chars):
                    break
                words.append(word)
            yield words


def only_names_a_command(parser, words):
    """As prose does with `railyard run` or `railyard lab up`."""
    for word in words:
        choices = [action.choices for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
        if not choices or word not in choices[0]:
            return False
        parser = choices[0][word]
    return True


def problem_with(parser, words):
    if only_names_a_command(parser, words):
        return None
    if any(re.match(r"\[|.*(…|\.\.\.)$", word) for word in words):
        return "it is a synopsis, which cannot be pasted"
    try:
        arguments, others = parser.parse_known_args(words)
        if words[0] != "run":
            return f"railyard does not know {others}" if others else None
        ansible = PlaybookCLI(["ansible-playbook"])
        ansible.init_parser()
        if ansible.parser.parse_args(["playbook.yml", *others]).args != ["playbook.yml"]:
            return "it names several playbooks"
    except SystemExit as stop:
        return "it does not parse" if stop.code else None
    is_the_readers_own = arguments.playbook.endswith(".yml") and Path(arguments.playbook).stem not in PLAYBOOKS
    if arguments.playbook not in {*PLAYBOOKS, "PLAYBOOK"} and not is_the_readers_own:
        return f"the playbook must be one of {sorted(PLAYBOOKS)}"
    return None if arguments.inventory else "it names no inventory"


def anchors(text):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", CODE_BLOCK.sub("", text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    prose = CODE_SPAN.sub("code", CODE_BLOCK.sub("", page.read_text()))
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target.read_text())):
            yield link


@each_page
def test_every_railyard_command_parses(parser, page):
    problems = {shlex.join(words): problem_with(parser, words) for words in commands(page.read_text())}
    assert {command: problem for command, problem in problems.items() if problem} == {}


@each_page
def test_playbooks_are_run_in_one_form(page):
    """Railyard's own playbooks are run with `railyard run`, and one page shows the other way."""
    names = "|".join(PLAYBOOKS)
    playbook = rf"(\b({names})\.yml|railyard\.gpu\.({names})\b)"
    other_form = re.compile(rf"ansible-playbook .*{playbook}|^(playbooks/)?{playbook} +-")
    found = [line for line in code_lines(page.read_text()) if other_form.search(line)]
    if page == EXPLAINS_ANSIBLE_PLAYBOOK:
        assert found
    else:
        assert found == []


@each_page
def test_every_link_leads_to_a_page_and_heading(page):
    assert list(broken_links(page)) == []


def test_commands_are_found_in_blocks_and_spans():
    text = """Run `railyard lab
down`, or see `railyard site:` and `railyard-health history`.

```sh
RAILYARD_LAB=a .venv/bin/railyard run site \\
    -i "$(railyard lab inventory)"   # a comment
dmesg | railyard inspect kernel-log - > verdict
```
"""
    assert list(commands(text)) == [
        ["run", "site", "-i", "$(railyard lab inventory)"],
        ["lab", "inventory"],
        ["inspect", "kernel-log", "-"],
        ["lab", "down"],
    ]


@pytest.mark.parametrize(
    "command",
    [
        "run sight -i INVENTORY",
        "run site.yml -i INVENTORY",
        "run site --limit gpu01",
        "run site -i INVENTORY --limmit gpu01",
        "lab up [--nodes N]",
        "lab down --everything",
        "lab fault gpu01 no-such-fault",
        "inspect kernel-log",
        "status",
    ],
)
def test_a_wrong_command_is_noticed(parser, command):
    assert problem_with(parser, command.split())


def test_a_wrong_link_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# Slurm's `keys`\n[a](#slurms-keys) [b](page.md#gone) [c](gone.md) [d](https://example.com)")
    assert list(broken_links(page)) == ["page.md#gone", "gone.md"]


def test_each_alert_has_a_runbook():
    rules = yaml.safe_load((ROOT / "roles/prometheus/files/alerts.yml").read_text())["groups"][0]["rules"]
    sections = re.findall(r"^### (\w+)", (ROOT / "docs/alerts.md").read_text(), re.MULTILINE)
    named = {rule["alert"]: rule["annotations"]["runbook"] for rule in rules}
    assert named == {section: f"docs/alerts.md#{section.lower()}" for section in sections}
