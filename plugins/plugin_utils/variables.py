"""Reading Railyard's variables on the control machine. The roles' argument specs and defaults describe them."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from ansible.errors import AnsibleError

from ..module_utils.errors import Finding, Refusal
from ..module_utils.host.packages import CACHE
from ..module_utils.records import controller_group
from ..module_utils.text import clean
from .planning import schema, scripts
from .planning.inputs import PackageFile
from .registry import CLUSTER_WIDE, COMPONENTS, SAME_EVERYWHERE, own_roles

ROLES = Path(__file__).parents[2] / "roles"
# Set by Railyard's own playbooks and plugins.
FACTS = ("railyard_own_playbook", "railyard_touched_after", "railyard_change_mark", "upgrade_phase")


@cache
def specs_by_role() -> dict[str, dict[str, Any]]:
    def load(path: Path) -> dict[str, Any]:
        return dict(yaml.load(path.read_text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader)))

    specs = {}
    for role in sorted(path.parents[1] for path in ROLES.glob("*/meta/argument_specs.yml")):
        defaults = load(role / "defaults/main.yml") if (role / "defaults").exists() else {}
        specs[role.name] = {
            name: {**option, "default": defaults.get(name)}
            for entry in load(role / "meta/argument_specs.yml")["argument_specs"].values()
            for name, option in entry.get("options", {}).items()
        }
    return {role: options for role, options in specs.items() if options}


@cache
def specs() -> dict[str, Any]:
    return {name: spec for options in specs_by_role().values() for name, spec in options.items()}


def read_by_discovery() -> list[str]:
    """Each host's own variables. Secrets stay out, since verbose output prints what discovery returns."""
    return [
        name
        for role, component in COMPONENTS.items()
        for name, spec in specs_by_role().get(role, {}).items()
        if component.is_read_by_discovery and name not in CLUSTER_WIDE and not spec.get("no_log")
    ]


def roles_in_play(variables: Mapping[str, Any]) -> set[str]:
    return own_roles(plain([*variables.get("ansible_role_names", []), *variables.get("ansible_parent_role_names", [])]))


@cache
def own_names() -> frozenset[str]:
    """The results and role variables that Railyard sets itself, which are no misspellings of the operator's."""
    tasks = "".join(path.read_text() for path in ROLES.glob("*/tasks/*.yml"))
    role_variables = "".join(path.read_text() for path in ROLES.glob("*/vars/*.yml"))
    registered = re.findall(r"(?:^ *register: |loop_var: |\.set_fact:\s+\{?)(\w+)", tasks, re.MULTILINE)
    return frozenset((*FACTS, *registered, *re.findall(r"^(\w+):", role_variables, re.MULTILINE)))


def plain(value: Any) -> Any:
    """Resolves Ansible's lazy containers and vault values into ordinary Python."""
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, (int, float)):
        return int(value) if isinstance(value, int) else float(value)
    # Joining makes a new string. str() alone would keep Ansible's tags on it.
    return "".join(str(value))


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]


class Reader:
    """Gives checked values, and gathers what is wrong with them in `problems`."""

    def __init__(self, templar: Any, variables: Mapping[str, Any]) -> None:
        self._templar, self._variables = templar, variables
        self.problems: list[Finding] = []
        # Where there is no controller, the play's first host gives the cluster-wide values.
        groups = variables["groups"]
        candidates = groups.get(controller_group(groups)) or variables.get("ansible_play_hosts_all", [])
        self.unused = {
            name
            for role, component in COMPONENTS.items()
            if component.needs_group and not groups.get(component.needs_group)
            for name in specs_by_role()[role]
        }
        self.controller: str | None = next(iter(candidates), None)
        hostvars = variables["hostvars"]
        self._own = hostvars[variables["inventory_hostname"]]
        self._of_controller = hostvars[self.controller] if self.controller else {}

    def value(self, name: str) -> Any:
        if name in self.unused:
            raw = None
        elif name in CLUSTER_WIDE and name in self._of_controller:
            raw = self._evaluate(name, lambda: self._of_controller[name])
        else:
            raw = self._evaluate(name, lambda: self._templar.template(self._variables.get(name)))
        return schema.normalise(name, raw, specs()[name], self.problems)

    def digest(self) -> str:
        """Changes with any variable that the plan is made from."""
        public = (name for name in sorted(CLUSTER_WIDE) if not specs()[name].get("no_log"))
        return digest_of({name: self.value(name) for name in (*read_by_discovery(), *public)})

    def check_agreement(self) -> None:
        """Reports a cluster-wide variable that is set for this host alone, since it would silently be ignored."""
        for name in sorted((CLUSTER_WIDE | SAME_EVERYWHERE) - self.unused):
            if self.controller and name in self._own:
                own = self._evaluate(name, lambda name=name: self._own[name])  # type: ignore[misc]
                theirs = self._evaluate(name, lambda name=name: self._of_controller.get(name))  # type: ignore[misc]
                if own != theirs:
                    cause = f"{name} is cluster-wide, but has another value than on {self.controller}"
                    self.problems.append(Finding("", cause, "Set it once, in group_vars/all."))

    def scripts(self, kind: str) -> list[dict[str, Any]]:
        loaded, problems = scripts.load(kind, self.value(f"scripts_{kind}"), self._read)
        self.problems += problems
        return loaded

    def text_file(self, name: str, source: str | None) -> str | None:
        try:
            return clean(scripts.decode(self._read(source))) if source else None
        except Refusal as error:
            self.problems.append(Finding("", f"{name} {error}", "Correct that variable."))
            return None

    def package_files(self, name: str, sources: list[str]) -> list[PackageFile]:
        """Where each file is on the control machine, and the path, made of its checksum, that it gets on a host."""
        files: list[PackageFile] = []
        for source in sources:
            try:
                if not self._read(source).startswith(b"!<arch>\ndebian-binary"):
                    raise Refusal("is not a Debian package")
            except Refusal as error:
                self.problems.append(Finding("", f"In {name}, {source} {error}", "Correct that entry."))
            else:
                path = self._locate(source)
                files.append({"src": str(path), "path": f"{CACHE}/{hashlib.sha256(path.read_bytes()).hexdigest()}.deb"})
        return files

    def _locate(self, source: str) -> Path:
        folders = [self._variables.get("inventory_dir"), self._variables.get("playbook_dir")]
        paths = list(dict.fromkeys(Path(folder) / Path(source).expanduser() for folder in folders if folder))
        return next((path for path in paths if path.exists()), paths[0])

    def _read(self, source: str) -> bytes:
        try:
            with self._locate(source).open("rb") as file:
                return file.read(scripts.MAX_BYTES + 1)
        except OSError as error:
            raise Refusal(f"cannot be read from {self._locate(source)}: {error.strerror}") from error

    def _evaluate(self, name: str, get: Callable[[], Any]) -> Any:
        try:
            return plain(get())
        except AnsibleError as error:
            self.problems.append(Finding("", f"{name} cannot be evaluated: {error}", "Correct its expression."))
            return None
