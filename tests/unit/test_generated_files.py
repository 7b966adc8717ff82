"""The files that `make docs` writes."""

import json
import subprocess

import pytest
import yaml

from tools import docs, reference
from tools.collection import ROOT, program, roles
from tools.spec_defaults import with_defaults

SPEC = """\
---
argument_specs:
  main:
    options: &shared
      # A comment stays.
      a_flag:
        type: bool
        description: >-
          Two
          lines.
      a_list:
        type: list
        elements: dict
        options:
          inner: {type: int, default: 7}
      a_word: {type: str, description: Short.}
  other:
    options: *shared
"""


def defaults_in(spec):
    options = yaml.safe_load(spec)["argument_specs"]["main"]["options"]
    assert options["a_list"]["options"]["inner"]["default"] == 7
    return {name: option["default"] for name, option in options.items() if "default" in option}


@pytest.mark.parametrize("name", docs.GENERATORS)
def test_generated_files_are_current(name):
    files = docs.GENERATORS[name]()
    assert files
    assert docs.outdated(files) == [], "run `make docs`"


def test_a_default_is_added_changed_and_removed_and_nothing_else_moves():
    first = {"a_flag": False, "a_list": [{"inner": 1}], "a_word": "no: 1.10"}
    second = {"a_flag": True, "a_word": ""}
    assert defaults_in(with_defaults(SPEC, first)) == first
    assert with_defaults(with_defaults(SPEC, first), second) == with_defaults(SPEC, second)
    assert defaults_in(with_defaults(SPEC, second)) == second
    assert with_defaults(with_defaults(SPEC, first), {"a_word": None}) == SPEC


def test_a_default_that_ansible_would_evaluate_is_refused():
    with pytest.raises(SystemExit, match="a_word is a template"):
        with_defaults(SPEC, {"a_word": "{{ other }}"})


def test_a_description_stays_in_its_cell():
    table = reference.table({"a": {"type": "str", "description": ["One | two.\n", "Three."]}})
    assert table.splitlines()[2:] == ["| `a` | str |  | One \\| two. Three. |"]


def test_ansible_doc_shows_each_roles_real_defaults():
    command = [program("ansible-doc"), "--type=role", "--json", *(f"railyard.gpu.{role.name}" for role in roles())]
    documented = json.loads(subprocess.check_output(command, cwd=ROOT, stdin=subprocess.DEVNULL))
    shown = {
        name: option["default"]
        for role in documented.values()
        for entry in role["entry_points"].values()
        for name, option in entry.get("options", {}).items()
        if "default" in option
    }
    written = {
        name: value
        for path in ROOT.glob("roles/*/defaults/main.yml")
        for name, value in yaml.safe_load(path.read_text()).items()
        if value is not None
    }
    assert shown == written
    assert shown["nvidia_dcgm"] is True
