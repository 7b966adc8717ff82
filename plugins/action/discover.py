from __future__ import annotations

from dataclasses import fields
from typing import Any

from ..module_utils.errors import Refusal
from ..module_utils.host.apt_sources import without_credentials
from ..module_utils.records import AptQuestion
from ..plugin_utils.planning import installs, scripts, spelling, storage, values
from ..plugin_utils.planning.inputs import Host, Inputs
from ..plugin_utils.probe import ProbeAction
from ..plugin_utils.variables import CLUSTER_WIDE, Reader, own_names, plain, specs

UNREAD = ("scripts_", "provision_", "destroy_", "remove_nodes_", "backup_", "restore_", "upgrade_", "rotate_key_")


class ActionModule(ProbeAction):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        variables = task_vars or {}
        if self._task.args.get("reuse"):
            return dict(plain(variables["preflight_discovered"]))
        reader = Reader(self._templar, variables)
        reader.check_agreement()
        # Scripts and secrets stay out of the result, which verbose output prints.
        settings = {
            name: reader.value(name)
            for name, spec in specs().items()
            if not (name in CLUSTER_WIDE or name.startswith(UNREAD) or spec.get("no_log"))
        }
        foreign = {*settings["preflight_foreign_variables"], *own_names()}
        problems, notices = spelling.check_variables(variables.keys() - foreign, specs())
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
        arguments = {
            "sysfs": self._task.args.get("sysfs", settings["preflight_sysfs"]),
            "mount_points": storage.paths_to_examine(settings, exports),
            "scratch_devices": settings["scratch_devices"],
            "cores": storage.has_weka(settings),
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
    host = Host(**{field.name: own[field.name] for field in fields(Host)})
    settings = {name: reader.value(name) for name in ("slurm_topology", "nfs_exports")}
    groups = {
        name: plain(variables["groups"].get(name, [])) for name in ("slurm_controller", "slurm_login", "nfs_server")
    }
    return installs.question(host, Inputs(groups, settings, [host], silent={}, memory=None))


def _without_passwords(settings: dict[str, Any]) -> dict[str, Any]:
    """An address with a password is refused, but verbose output would still print it."""
    cleaned = dict(settings)
    for name, value in settings.items():
        if value and (name.endswith("_url") or name == "base_proxy"):
            cleaned[name] = without_credentials(value)
        elif isinstance(value, dict) and name.endswith("_repository") and value["url"]:
            cleaned[name] = value | {"url": without_credentials(value["url"])}
    return cleaned
