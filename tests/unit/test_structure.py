"""The rules of the code's shape. Each is also tried on a small tree that breaks it."""

import ast
import graphlib
import re
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# The packages of module_utils, lowest first. One may import only from earlier rows. "core" is the files at its top.
LAYERS = [
    {"core"},
    {"hardware", "containers"},
    {"storage", "topology", "versions"},
    {"host"},
    {"slurm", "kubernetes"},
    {"scheduler"},
    {"health"},
    {"acceptance", "munge", "upgrade"},
    {"backup", "providers"},
    {"adoption", "repair"},
    {"explain"},
]
# All of Slurm's own components. Other code reaches Slurm through scheduler/interface.py.
SLURMS_OWN = (
    "plugins/module_utils/slurm/",
    "plugins/module_utils/scheduler/slurm.py",
    "plugins/modules/slurm_",
    "roles/slurm/",
    # Its authentication, its upgrade, its backup and its adoption.
    "plugins/module_utils/adoption/",
    "plugins/module_utils/munge/",
    "plugins/module_utils/upgrade/slurm.py",
    "plugins/module_utils/backup/slurm_data.py",
    # Two Slurm jobs: the acceptance test, and the example for users.
    "plugins/module_utils/acceptance/allocation.py",
    "roles/example/",
)
SLURM_COMMAND = re.compile(
    r"(?<![\w.-])(sacct|sacctmgr|salloc|sattach|sbatch|sbcast|scancel|scontrol|scrontab|sdiag|sinfo|sprio|squeue"
    r"|sreport|srun|sshare|sstat|strigger)(?![\w:-])"
)
# The modules that run those commands for their callers.
SLURM_CLIENTS = ("plugins.module_utils.slurm.commands", "plugins.module_utils.scheduler.slurm")
HOST_IMPORTS = (*sys.stdlib_module_names, "ansible.module_utils.basic", "plugins.module_utils")
# The providers' code runs on the control machine, so it may also use these. It may not use plugin_utils either.
PROVIDER_CODE = re.compile(r"plugins/(module_utils/providers/|modules/((gcp|maas|tir|together)_|merge_kubeconfig))")
PROVIDER_IMPORTS = (*HOST_IMPORTS, "ansible.module_utils", "boto3", "botocore", "yaml")
CHOOSES_THE_SCHEDULER = "plugins/module_utils/scheduler/choice.py"


def python_files(root, folder):
    return {path.relative_to(root).as_posix(): ast.parse(path.read_text()) for path in (root / folder).rglob("*.py")}


def imports(path, tree):
    """The full dotted name of everything that the file imports, wherever in the file that happens."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = path.split("/")[: -node.level] if node.level else []
            yield from (".".join(filter(None, [*package, node.module, alias.name])) for alias in node.names)


def is_within(name, module):
    return f"{name}.".startswith(f"{module}.")


def package_of(root, name):
    first = name.split(".")[2]
    return first if (root / "plugins/module_utils" / first).is_dir() else "core"


def upward_imports(root):
    row_of = {package: row for row, packages in enumerate(LAYERS) for package in packages}
    for path, tree in python_files(root, "plugins/module_utils").items():
        own = package_of(root, path.replace("/", "."))
        if own not in row_of:
            yield f"{path}: give the package {own} a row in LAYERS"
            continue
        for name in imports(path, tree):
            other = package_of(root, name) if is_within(name, "plugins.module_utils") else own
            if other != own and row_of.get(other, len(LAYERS)) >= row_of[own]:
                yield f"{path} imports {name}"


def import_cycles(root):
    modules = {path[:-3].replace("/", "."): (path, tree) for path, tree in python_files(root, "plugins").items()}
    graph = {
        module: {each for name in imports(*source) for each in (name, name.rpartition(".")[0]) if each in modules}
        for module, source in modules.items()
    }
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        yield " > ".join(error.args[1])


def imports_that_hosts_lack(root):
    for path, tree in (python_files(root, "plugins/module_utils") | python_files(root, "plugins/modules")).items():
        allowed = PROVIDER_IMPORTS if PROVIDER_CODE.match(path) else HOST_IMPORTS
        for name in imports(path, tree):
            if not any(is_within(name, module) for module in allowed):
                yield f"{path} imports {name}"


def strings_that_could_run(tree):
    """Leaves out documentation, plain sentences, and commands that a message quotes in backticks."""
    documentation = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in tree.body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) in ("DOCUMENTATION", "EXAMPLES", "RETURN"):
            documentation.add(id(node.value))
    # An f-string counts as one text, since a quotation may span its placeholders.
    for node in ast.walk(tree):
        if isinstance(node, ast.JoinedStr):
            pieces = [part for part in node.values if isinstance(part, ast.Constant)]
            documentation.update(map(id, pieces))
            node = ast.Constant("{}".join(piece.value for piece in pieces))
        is_text = isinstance(node, ast.Constant) and isinstance(node.value, str) and id(node) not in documentation
        if is_text and not re.fullmatch(r"([A-Za-z,.']+ ){5,}[A-Za-z.]+", node.value):
            yield re.sub(r"`[^`]*`?", "", node.value)


def slurm_outside_its_components(root):
    def is_slurms(path):
        return path.startswith(SLURMS_OWN)

    for path, tree in (python_files(root, "plugins") | python_files(root, "roles")).items():
        if is_slurms(path):
            continue
        for text in strings_that_could_run(tree):
            yield from (f"{path} runs {command}" for command in SLURM_COMMAND.findall(text))
        for name in imports(path, tree):
            if path != CHOOSES_THE_SCHEDULER and any(is_within(name, client) for client in SLURM_CLIENTS):
                yield f"{path} imports {name}"
    folders = ("tasks", "handlers", "vars", "defaults", "templates", "files")
    patterns = ["*.yml", "playbooks/**/*", *(f"roles/*/{folder}/**/*" for folder in folders)]
    for file in (file for pattern in patterns for file in root.glob(pattern)):
        path = file.relative_to(root).as_posix()
        if file.is_file() and file.suffix not in (".py", ".pyc") and not is_slurms(path):
            code = re.sub(r"(^|\s)#.*", "", file.read_text(errors="replace"))
            yield from (f"{path} runs {command}" for command in SLURM_COMMAND.findall(code))


RULES = [upward_imports, import_cycles, imports_that_hosts_lack, slurm_outside_its_components]


@pytest.mark.parametrize("rule", RULES)
def test_the_collection_keeps_the_rule(rule):
    assert list(rule(ROOT)) == []


def test_every_listed_layer_and_component_exists():
    packages = {path.parent.name for path in (ROOT / "plugins/module_utils").glob("*/*.py")}
    assert set().union(*LAYERS) == {"core", *packages}
    assert [prefix for prefix in SLURMS_OWN if not list(ROOT.glob(f"{prefix}*"))] == []


@pytest.mark.parametrize(
    ("rule", "path", "text"),
    [
        (upward_imports, "plugins/module_utils/slurm/a.py", "from ..health import notes"),
        (upward_imports, "plugins/module_utils/records.py", "if TYPE_CHECKING:\n    from .health.notes import Note"),
        (upward_imports, "plugins/module_utils/munge/a.py", "from ..upgrade.node import begin"),
        (upward_imports, "plugins/module_utils/new/a.py", ""),
        (import_cycles, "plugins/module_utils/health/agent.py", "def late():\n    from .notes import read"),
        (imports_that_hosts_lack, "plugins/module_utils/providers/a.py", "from ...plugin_utils import bundle"),
        (imports_that_hosts_lack, "plugins/module_utils/a.py", "import yaml"),
        (imports_that_hosts_lack, "plugins/modules/a.py", "from ansible.errors import AnsibleError"),
        (slurm_outside_its_components, "plugins/module_utils/health/a.py", 'run(["/usr/bin/squeue", "-h"])'),
        (slurm_outside_its_components, "plugins/plugin_utils/a.py", 'script = f"scontrol show node {name}"'),
        (slurm_outside_its_components, "plugins/modules/ensure.py", "from ..module_utils.slurm import commands"),
        (slurm_outside_its_components, "plugins/module_utils/health/a.py", "from ..scheduler.slurm import state_of"),
        (slurm_outside_its_components, "roles/nvidia/tasks/main.yml", "- command: {argv: ['sinfo', -R]}"),
        (slurm_outside_its_components, "roles/scratch/templates/epilog.sh.j2", "jobs=$(squeue -h)"),
        (slurm_outside_its_components, "roles/health/files/prolog.sh", "#!/bin/sh\nscancel 1"),
        (slurm_outside_its_components, "playbooks/status.yml", "- shell: sacct"),
    ],
)
def test_a_rule_notices_a_file_that_breaks_it(tmp_path, rule, path, text):
    def write(path, text):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)

    write("plugins/module_utils/health/notes.py", '"""Not squeue."""\nfrom . import agent\nFIX = "Run `sinfo -R`."')
    write("plugins/module_utils/upgrade/slurm.py", 'import os\nfrom ..slurm import commands\nPING = ["scontrol"]')
    assert list(rule(tmp_path)) == []
    write(path, text)
    assert list(rule(tmp_path)) != []
