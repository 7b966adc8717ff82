from __future__ import annotations

import gc
from dataclasses import fields
from typing import Any

from ansible.plugins.loader import filter_loader, lookup_loader, test_loader

from ..module_utils.errors import Refusal
from ..module_utils.host.apt_sources import without_credentials
from ..module_utils.records import GROUPS, NODE_GROUPS, AptQuestion
from ..plugin_utils import alone, installs, shortcut, values
from ..plugin_utils.planning import mounts, scripts, spelling
from ..plugin_utils.planning.inputs import Host, Inputs
from ..plugin_utils.probe import ProbeAction
from ..plugin_utils.registry import CLUSTER_WIDE, COMPONENTS
from ..plugin_utils.variables import Reader, own_names, plain, read_by_discovery, roles_in_play, specs

# Ansible imports this file once and then forks for each host, so what is read here is read only once.
OWN_NAMES = own_names()
VARIABLES = read_by_discovery()
# For the same reason: each later task on each host would otherwise load these plugins anew.
filter_loader.get("default")
test_loader.get("defined")
for lookup in ("ansible.builtin.file", "ansible.builtin.template", "railyard.gpu.setting"):
    lookup_loader.get(lookup, class_only=True)
# The garbage collector of each fork would otherwise touch, and so copy, all the memory that it has inherited.
gc.freeze()


class ActionModule(ProbeAction):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        variables = task_vars or {}
        if self._task.args.get("reuse"):
            return dict(plain(variables["preflight_discovered"]))
        reader = Reader(self._templar, variables)
        reader.check_agreement()
        settings = {name: reader.value(name) for name in VARIABLES}
        foreign = {*settings["preflight_foreign_variables"], *OWN_NAMES}
        problems, notices = spelling.check_variables(variables.keys() - foreign, specs().keys() - reader.unused)
        for kind in (*scripts.ONCE_KINDS, "prolog", "epilog"):
            notices += scripts.deadlock_warnings(kind, reader.scripts(kind))
        topology_file = reader.text_file("nccl_topology_file", settings["nccl_topology_file"])
        files = {
            part: reader.package_files(f"{part}_package_files", settings[f"{part}_package_files"])
            for part in ("enroot", "pyxis")
        }
        exports = reader.value("nfs_exports") if variables["groups"].get("nfs_server") else []
        problems += reader.problems + values.check_host_values(settings)
        result = {
            "settings": _without_passwords(settings),
            "topology_file": topology_file,
            "package_files": files,
            "again": "preflight_discovered" in variables,
            "problems": [list(problem) for problem in problems],
            "notices": [list(notice) for notice in notices],
            "connection_address": self._play_context.remote_addr,
            "remote_user": self._get_remote_user(),
        }
        # With a reader of its own, since the planner reports a bad cluster-wide value once for all hosts.
        result["variables_digest"] = Reader(self._templar, variables).digest()
        result["generation"] = shortcut.generation(variables, settings, result["variables_digest"])
        arguments = {
            "generation": result["generation"],
            "sysfs": self._task.args.get("sysfs", settings["preflight_sysfs"]),
            "mount_points": mounts.paths_to_examine(settings, exports),
            "scratch_devices": settings["scratch_devices"],
            "cores": mounts.has_weka(settings),
            "packages": [] if problems else settings["base_packages"],
            "tags": plain(variables["ansible_run_tags"]),
        }
        try:
            result |= self.probe(arguments, variables)
            if not problems and (question := _apt_question(result, reader, variables)):
                result["stack"]["apt_answer"] = self.probe({"apt_question": question}, variables)["apt_answer"]
        except Refusal as error:
            result["silent"] = str(error)
        return result


def _apt_question(found: dict[str, Any], reader: Reader, variables: dict[str, Any]) -> AptQuestion | None:
    own = found | {"inventory_name": plain(variables["inventory_hostname"]), "groups": plain(variables["group_names"])}
    host = Host(**{field.name: own[field.name] for field in fields(Host) if field.name in own})
    settings = {name: reader.value(name) for name in CLUSTER_WIDE}
    groups, roles = {name: variables["groups"].get(name, []) for name in GROUPS}, roles_in_play(variables)
    if not alone.applies(groups, variables["ansible_play_hosts_all"], roles):
        # A host's packages depend on no other compute node, and their list may be long.
        others = {name: plain(hosts) for name, hosts in groups.items() if name not in NODE_GROUPS}
        return installs.question(host, Inputs(others, settings, [host], {}, None), COMPONENTS)
    inputs = Inputs({}, settings, [host], {}, None, roles=roles, alone=True)
    try:
        return installs.question(alone.as_compute_host(host, inputs), inputs, alone.components_in_use(inputs))
    except Refusal:
        return None  # The planner reports it.


def _without_passwords(settings: dict[str, Any]) -> dict[str, Any]:
    """An address with a password is refused, but verbose output would still print it."""
    cleaned = dict(settings)
    for name, value in settings.items():
        if value and (name.endswith("_url") or name == "base_proxy"):
            cleaned[name] = without_credentials(value)
        elif isinstance(value, dict) and name.endswith("_repository") and value["url"]:
            cleaned[name] = value | {"url": without_credentials(value["url"])}
    return cleaned
