"""The rules that make a role and its planning module one component."""

import functools
import importlib
import re
import types
import typing
from pathlib import Path

import jinja2
import pytest
import yaml
from builders import host, plan
from jinja2 import nodes

from plugins.plugin_utils.plan_types import Plan
from plugins.plugin_utils.registry import COMPONENTS
from plugins.plugin_utils.variables import specs, specs_by_role

ROOT = Path(__file__).parents[2]
ROLES = sorted(path.name for path in (ROOT / "roles").iterdir())
# These make the plan, follow it or sum it up, so they read all of it and the other roles' results.
DRIVE_THE_RUN = {"preflight", "cluster", "verify", "upgrade", "adopt"}
# Each is the body of a playbook, and its variables are that playbook's arguments.
PLAYBOOKS = {path.stem for path in ROOT.glob("playbooks/*.yml")} - {"image"}
# Each lists the roles that its role needs.
WRAPPERS = sorted(path.with_name("main.yml") for path in ROOT.glob("roles/*/tasks/apply.yml"))
WHOLE_PLAN = {"preflight_plan", "preflight_host", "preflight_discovered"}


def expressions(value, key=None):
    if isinstance(value, dict):
        for inner_key, inner in value.items():
            yield from expressions(inner, inner_key)
    elif isinstance(value, list):
        for inner in value:
            yield from expressions(inner, key)
    elif isinstance(value, str):
        yield "{{ " + value + " }}" if key in ("when", "changed_when", "failed_when", "until") else value


class Loader(yaml.SafeLoader):
    pass


Loader.add_constructor("!unsafe", lambda loader, node: None)


def paths_read(text):
    """Each variable that a template reads, with the keys that follow it."""

    def walk(node):
        keys = []
        while isinstance(node, nodes.Getattr):
            keys.insert(0, node.attr)
            node = node.node
        if isinstance(node, nodes.Name):
            yield (node.name, *keys)
        elif isinstance(node, nodes.Getitem) and (inner := list(walk(node.node))):
            yield (*inner[0], "[]", *keys)
            yield from (*inner[1:], *walk(node.arg))
        else:
            for child in node.iter_child_nodes():
                yield from walk(child)

    return set(walk(jinja2.Environment().parse(text)))


def tasks_of(path):
    for task in yaml.load(path.read_text(), Loader) if isinstance(path, Path) else path:
        yield task
        yield from tasks_of([*task.get("block", []), *task.get("rescue", [])])


@functools.cache
def read_by(role):
    directory = ROOT / "roles" / role
    texts = [path.read_text() for path in directory.glob("templates/*")]
    for path in [*directory.glob("tasks/*.yml"), *directory.glob("vars/*.yml")]:
        loaded = yaml.load(path.read_text(), Loader)
        if path.parent.name == "vars":
            loaded = {name: value for name, value in loaded.items() if name not in plan_types(role)}
        if path not in WRAPPERS:
            texts += expressions(loaded)
    return {path for text in texts for path in paths_read(text)}


@functools.cache
def registered_by(role):
    tasks = (task for path in ROOT.glob(f"roles/{role}/tasks/*.yml") for task in tasks_of(path))
    return {task["register"] for task in tasks if "register" in task}


def plan_types(role):
    module = importlib.import_module(f"plugins.plugin_utils.components.{role}") if role in COMPONENTS else None
    named = {f"{role}_plan": "Plan", f"{role}_cluster_plan": "ClusterPlan"}
    return {variable: getattr(module, name) for variable, name in named.items() if hasattr(module, name)}


def exists(kind, keys):
    if not keys:
        return True
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return any(exists(each, keys) for each in arguments)
    if typing.is_typeddict(kind):
        hints = typing.get_type_hints(kind)
        return keys[0] in hints and exists(hints[keys[0]], keys[1:])
    if keys[0] == "[]" and arguments:
        return exists(arguments[-1], keys[1:])
    return len(keys) == 1 and hasattr(origin or kind, keys[0])  # A method, such as get.


def resolve(role, path):
    """The type that a path begins in and the keys within it, or None if it does not lead into a plan."""
    if path[0] in plan_types(role):
        return plan_types(role)[path[0]], path[1:]
    if re.fullmatch(r"(cluster|upgrade)_host_plans", path[0]):
        path = ("preflight_plan", "host_plans", "[]", *path[1:])
    if path[:3] == ("preflight_plan", "host_plans", "[]") and path[3:]:
        return plan_types(path[3])[f"{path[3]}_plan"], path[4:]
    if path[:2] == ("preflight_plan", "cluster_plans") and path[2:]:
        return plan_types(path[2])[f"{path[2]}_cluster_plan"], path[3:]
    return (Plan, path[1:]) if path[0] == "preflight_plan" else None


@pytest.mark.parametrize("role", ROLES)
def test_every_plan_key_that_a_role_reads_exists_in_its_type(role):
    paths = read_by(role) - {("preflight_plan", "hosts", "[]")}  # The released variable preflight_host.
    assert [path for path in paths if (found := resolve(role, path)) and not exists(*found)] == []


@pytest.mark.parametrize(
    ("text", "is_sound"),
    [
        ("{{ nvidia_plan.driver.branch }}", True),
        ("{{ nvidia_cluster_plan.nvlink_domains.get(1) }}", True),
        ("{{ nvidia_plan.driver.brunch }}", False),
        ("{% if nvidia_plan.pin_to_module %}{% endif %}", False),
        ("{{ preflight_plan.host_plans[name].cuda.hom | default(1) }}", False),
        ("{{ preflight_plan.nodes }}", False),
    ],
)
def test_a_wrong_key_is_found(text, is_sound):
    resolved = filter(None, (resolve("nvidia", path) for path in paths_read(text)))
    assert [exists(*found) for found in resolved] == [is_sound]


@pytest.mark.parametrize("role", sorted(set(ROLES) - DRIVE_THE_RUN))
def test_a_role_reads_only_its_own_plan(role):
    others = [other for other in ROLES if other != role]
    forbidden = {name for other in others for name in (*plan_types(other), *registered_by(other))} | WHOLE_PLAN
    if role not in PLAYBOOKS:
        forbidden |= specs().keys()
    names = {path[0] for path in read_by(role)} - registered_by(role)
    assert names & forbidden == set()


@pytest.mark.parametrize("role", sorted(COMPONENTS))
def test_a_component_declares_only_its_own_variables_and_results(role):
    component = COMPONENTS[role]
    named = [*component.cluster_wide, *component.same_everywhere, *component.shapes, *component.ranges]
    assert role in ROLES
    assert {name.partition(".")[0] for name in named} <= specs_by_role().get(role, {}).keys()
    assert {*component.idle_results, *component.optional_results, component.main_result} - {None} <= registered_by(role)


@pytest.mark.parametrize("path", sorted(ROOT.glob("roles/*/tasks/apply.yml")), ids=lambda path: path.parts[-3])
def test_a_change_that_waits_for_an_idle_node_is_one_that_upgrade_and_the_summary_know_of(path):
    tasks = (task for file in path.parent.glob("*.yml") for task in tasks_of(file))
    waiting = {task.get("register") for task in tasks if "only_when_idle" in task.get("railyard.gpu.ensure", {})}
    assert waiting == set(COMPONENTS[path.parts[-3]].idle_results)


@pytest.mark.parametrize("path", sorted(ROOT.glob("roles/*/tasks/apply.yml")), ids=lambda path: path.parts[-3])
def test_a_role_that_ends_early_imports_no_other_and_has_no_released_result(path):
    """Ansible would stop skipping at the end of the inner role, and would leave the result undefined."""
    tasks = [task for file in path.parent.glob("*.yml") if file.name != "main.yml" for task in tasks_of(file)]
    released = (ROOT / "tests/unit/released/results-0.1.0.txt").read_text().split()
    ends_early = any(task.get("ansible.builtin.meta") == "end_role" for task in tasks)
    obstacles = [
        task["name"] for task in tasks if "ansible.builtin.import_role" in task or task.get("register") in released
    ]
    assert not (ends_early and obstacles)


def applied_by(path):
    calls = (task.get("ansible.builtin.import_role") or task["ansible.builtin.include_role"] for task in tasks_of(path))
    return [call["name"].removeprefix("railyard.gpu.") for call in calls]


@pytest.mark.parametrize("path", WRAPPERS, ids=lambda path: path.parts[-3])
def test_site_yml_applies_each_role_after_those_that_it_needs(path):
    order = applied_by(ROOT / "roles/cluster/tasks/main.yml") + applied_by(ROOT / "roles/monitoring/tasks/apply.yml")
    *needs, role = applied_by(path)
    assert (role, needs[0]) == (path.parts[-3], "preflight")
    assert set(needs) <= set(order[: order.index(role)])
    assert not COMPONENTS[role].works_alone or all(COMPONENTS[need].works_alone for need in needs)


def test_the_shared_rules_know_no_component():
    texts = {path.name: path.read_text() for path in ROOT.glob("plugins/plugin_utils/planning/*.py")}
    assert [name for name, text in texts.items() if re.search(r"^ *from \.\.(?!\.)", text, re.MULTILINE)] == []


def test_the_plan_still_has_every_key_of_the_release():
    def key_paths(mapping, prefix=""):
        for key, value in mapping.items():
            yield prefix + key
            if isinstance(value, dict):
                yield from key_paths(value, f"{prefix}{key}.")

    mounts = [
        {"path": "/l", "type": "lustre", "source": "10.0.0.1@tcp:/s"},
        {"path": "/w", "type": "weka", "source": "b/default"},
    ]
    variables = {"enroot_enabled": True, "storage_mounts": mounts}
    server = host("ctl", 1, ["slurm_controller", "monitoring", "nfs_server"], gpus=0, adapters=0, **variables)
    released = set((ROOT / "tests/unit/released/plan-0.1.0.txt").read_text().split())
    assert released - set(key_paths(plan([server, host("gpu01", 11, **variables)]))) == set()


def test_the_results_that_the_release_registered_are_still_registered():
    released = set((ROOT / "tests/unit/released/results-0.1.0.txt").read_text().split())
    text = "".join(path.read_text() for path in [*ROOT.glob("roles/*/tasks/*.yml"), *ROOT.glob("playbooks/*.yml")])
    assert released - set(re.findall(r"register: (\w+)", text)) == set()
