"""No list or text is multiplied by a boolean in place of an `if`."""

import ast
import re
from pathlib import Path

import jinja2
import pytest
import yaml
from jinja2 import nodes

ROOT = Path(__file__).parents[2]
BOOLEAN_FUNCTIONS = {"bool", "any", "all", "isinstance"}
BOOLEAN_METHODS = {"exists", "startswith", "endswith", "isdigit"}
# A bare name may be a count, as in "-" * width, so only these names are taken for booleans.
BOOLEAN_NAME = re.compile(r"(^|_)(is|has|needs|uses|runs|wants|can|may|should|with)_|(^|_)(enabled|wanted|managed)$")


def is_python_boolean(node, assigned):
    """`assigned` has the names to which the file assigns a boolean."""
    if isinstance(node, ast.Name):
        return node.id in assigned or bool(BOOLEAN_NAME.search(node.id))
    if isinstance(node, ast.Call):
        name = getattr(node.func, "id", None) or getattr(node.func, "attr", "")
        return name in BOOLEAN_FUNCTIONS | BOOLEAN_METHODS or bool(BOOLEAN_NAME.search(name))
    if isinstance(node, ast.BoolOp):
        return isinstance(node.op, ast.And) or any(is_python_boolean(value, assigned) for value in node.values)
    return isinstance(node, ast.Compare) or (isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not))


def boolean_names(tree):
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.arg) and getattr(node.annotation, "id", None) == "bool":
            names.add(node.arg)
        elif isinstance(node, ast.Assign) and is_python_boolean(node.value, names):
            names.update(target.id for target in node.targets if isinstance(target, ast.Name))
    return names


def is_python_sequence(node):
    is_text = isinstance(node, ast.Constant) and isinstance(node.value, (str, bytes))
    return is_text or isinstance(node, (ast.List, ast.Tuple, ast.ListComp, ast.JoinedStr))


def in_python(source):
    """Anything times a boolean, and a written-out list or text times an attribute or item, which may be one."""
    tree = ast.parse(source)
    assigned = boolean_names(tree)
    for node in ast.walk(tree):
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
            for value, factor in ((node.left, node.right), (node.right, node.left)):
                may_be_boolean = isinstance(factor, (ast.Attribute, ast.Subscript))
                if is_python_boolean(factor, assigned) or (is_python_sequence(value) and may_be_boolean):
                    yield f"{node.lineno}: {ast.unparse(node)}"
                    break


def is_jinja_boolean(node):
    if isinstance(node, nodes.Name):
        return bool(BOOLEAN_NAME.search(node.name))
    if isinstance(node, nodes.Filter):
        return node.name == "bool" or (node.name == "default" and is_jinja_boolean(node.node))
    return isinstance(node, (nodes.Compare, nodes.Test, nodes.Not, nodes.And))


def is_jinja_sequence(node):
    is_text = isinstance(node, nodes.Const) and isinstance(node.value, str)
    return is_text or isinstance(node, (nodes.List, nodes.Tuple))


def in_jinja(template, lines_above=0):
    for node in jinja2.Environment().parse(template).find_all(nodes.Mul):
        for value, factor in ((node.left, node.right), (node.right, node.left)):
            if is_jinja_boolean(factor) or (
                is_jinja_sequence(value) and isinstance(factor, (nodes.Getattr, nodes.Getitem))
            ):
                yield f"{lines_above + node.lineno}: {template.splitlines()[node.lineno - 1].strip()}"
                break


def templates_in(node, is_condition=False):
    """Each text that Ansible evaluates, with its place in the file. A condition is an expression without braces."""
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            yield from templates_in(value, key.value in ("when", "changed_when", "failed_when", "until", "that"))
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from templates_in(item, is_condition)
    elif node is not None and node.tag != "!unsafe" and "*" in node.value:
        yield f"{{{{ {node.value} }}}}" if is_condition else node.value, node.start_mark.line


def in_yaml(text):
    return [found for template, line in templates_in(yaml.compose(text)) for found in in_jinja(template, line)]


@pytest.mark.parametrize(
    ("patterns", "find"),
    [
        (["plugins/**/*.py", "src/**/*.py"], in_python),
        (["roles/*/templates/**/*.j2"], in_jinja),
        ([f"roles/*/{folder}/*.yml" for folder in ("tasks", "vars", "defaults", "handlers")], in_yaml),
    ],
    ids=["python", "templates", "tasks"],
)
def test_nothing_is_multiplied_by_a_boolean(patterns, find):
    paths = sorted({path.resolve() for pattern in patterns for path in ROOT.glob(pattern)})
    assert paths
    found = [f"{path.relative_to(ROOT.resolve())}:{place}" for path in paths for place in find(path.read_text())]
    assert not found, "Write these with `if`:\n" + "\n".join(found)


@pytest.mark.parametrize(
    "source",
    [
        '["stop"] * unit.active',
        '["pciutils"] * settings["disable_acs"]',
        '"4" * bool(packages)',
        'f"{name}" * (value is not None)',
        '("a",) * (not done)',
        'unit.active * ["stop"]',
        "TOOLKIT * needs_toolkit",
        '["--device"] * path.exists()',
        '5 * ("flap" in faults)',
        'own = origin != "existing"\n["service"] * own',
        'def f(quiet: bool): return ["-q"] * quiet',
    ],
)
def test_python_conditionals_are_found(source):
    assert len(list(in_python(source))) == 1


@pytest.mark.parametrize("source", ['"-" * width', '["x"] * 17', '" " * len(name)', "2 * gpu.count", '"=" * (n or 8)'])
def test_python_repetition_passes(source):
    assert list(in_python(source)) == []


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("a: \"{{ ['reboot'] * upgrade_needs_reboot }}\"", 1),
        ("a: \"{{ ['x'] * (name in names) + ['y'] * plan.reshaped }}\"", 2),
        ("when: ['a', \"'x' * (flag | bool)\"]", 1),
        ("a: \"{{ '-' * width }} {{ 2 * plan.count }} linux-*\"", 0),
        ("a: !unsafe '{{ .Go * template }}'", 0),
    ],
)
def test_jinja_in_tasks(text, count):
    assert len(in_yaml(text)) == count
