from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_adoption
short_description: One step of taking over a Slurm that somebody else built
version_added: 0.2.0
description:
  - No step stops a daemon. The playbook C(adopt) runs the roles of C(site.yml) between V(claim) and V(finish).
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment: [railyard.gpu.check_mode.no_diff, railyard.gpu.internal]
options:
  step:
    description:
      - V(read), on the controller, returns the cluster as groups and variables, and changes nothing.
      - V(inspect), on any host, returns what stands in the way there, and changes nothing.
      - V(claim), on the controller, compares the plan with the cluster, takes a backup and stores the munge key.
      - V(finish), on a compute or login node, puts its own copy of the configuration aside.
    type: str
    choices: [read, inspect, claim, finish]
    required: true
  confirmed_name:
    description: For V(claim), the name of the cluster as the operator typed it.
    type: str
  inspections:
    description: For V(claim), the result of V(inspect) for each host by name.
    type: dict
    default: {}
  nodes:
    description: For V(claim), the node records from M(railyard.gpu.plan).
    type: list
    elements: dict
    default: []
  settings:
    description: For V(claim), the cluster-wide settings from M(railyard.gpu.plan).
    type: dict
  expected:
    description: For V(claim), the inventory's compute nodes.
    type: list
    elements: str
    default: []
  runs_jobs:
    description: For V(finish), whether this is a compute node.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Read the cluster
  railyard.gpu.slurm_adoption: {step: read}
  register: foreign
"""

RETURN = r"""
cluster:
  description: The controller's name, the groups, the variables of the hosts and of all, and what is not carried over.
  returned: for V(read)
  type: dict
  sample: {controller: head, groups: {gpu_nodes: [gpu01]}, hosts: {}, variables: {}, not_carried: [], additions: []}
inspection:
  description: The obstacles on this host, and the checksum of its munge key.
  returned: for V(inspect)
  type: dict
  sample: {obstacles: [], munge_digest: null}
cluster_id:
  description: The id that marks a host as a member.
  returned: for V(claim), unless in check mode
  type: str
  sample: 3f2b8c1e-7a54-4d09-9c6e-51b0d2e8a7f4
backup:
  description: The path of the backup on the controller.
  returned: when V(claim) took one
  type: str
  sample: /var/backups/railyard/before-adoption-2026-03-01T030000Z.tgz
changes:
  description: One line for each change.
  returned: always
  type: list
  elements: str
  sample: [back the cluster up]
"""

from collections.abc import Iterable, Iterator
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.adoption import comparison, conf_files, foreign, obstacles, takeover, variables
from ..module_utils.errors import Finding, Refusal, describe, some_of
from ..module_utils.module import Changes, run_module
from ..module_utils.slurm import config, config_checks, install
from ..module_utils.store import Store

ARGUMENTS = {
    "step": {"type": "str", "choices": ["read", "inspect", "claim", "finish"], "required": True},
    "confirmed_name": {"type": "str"},
    "inspections": {"type": "dict", "default": {}},
    "nodes": {"type": "list", "elements": "dict", "default": []},
    "settings": {"type": "dict"},
    "expected": {"type": "list", "elements": "str", "default": []},
    "runs_jobs": {"type": "bool", "default": False},
}


def read(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    if Store().cluster():
        raise Refusal("Railyard already manages this cluster. To finish an adoption, add -e adopt_confirm=ITS_NAME.")
    cluster = read_adoptable([])
    more = {"controller": cluster.controller, "additions": variables.ADDITIONS}
    return {"cluster": variables.of(cluster)._asdict() | more}


def inspect(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    return {"inspection": {"obstacles": obstacles.of_this_host(), "munge_digest": obstacles.munge_key_digest()}}


def claim(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    store, params = Store(), module.params
    if params["confirmed_name"] != (name := params["settings"]["cluster_name"]):
        raise Refusal(f"adopt_confirm is not the cluster's name. To take it over, give -e adopt_confirm={name}.")
    of_hosts = list(of_inspections(params["inspections"]))
    if adopted := store.cluster():
        refuse(of_hosts)
        if not module.check_mode:
            takeover.keep_munge_key(store)
        return {"cluster_id": adopted["id"]}
    cluster, records = read_adoptable(of_hosts), {node["name"]: node for node in params["nodes"]}
    files = config.render(records, params["settings"])
    planned = conf_files.parse([line for line in conf_files.lines_of(files["slurm.conf"]) if "=" in line])
    refuse(comparison.threats(cluster, planned, records, params["expected"]))
    config_checks.check(files, install.DIRECTORY)
    changes.note("back the cluster up, and store its munge key")
    if module.check_mode:
        return {}
    backup = takeover.back_up(cluster)
    with store.locked():
        record = store.cluster() or takeover.claim(store, name, files["slurm.conf"])
        takeover.keep_munge_key(store)
    return {"cluster_id": record["id"], "backup": str(backup)}


def finish(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    if paths := takeover.outdated_files():
        changes.note(f"move {some_of(list(map(str, paths)))} to {takeover.OLD_FILES}")
        if not module.check_mode:
            takeover.put_aside(paths, module.params["runs_jobs"])
    return {}


def read_adoptable(known_obstacles: list[str]) -> foreign.Foreign:
    # First, because another build's commands may not be there to ask.
    refuse(obstacles.of_this_host())
    cluster = foreign.read()
    refuse([*known_obstacles, *obstacles.of_cluster(cluster), *obstacles.of_database(cluster)])
    return cluster


def of_inspections(inspections: dict[str, dict[str, Any]]) -> Iterator[str]:
    found = [Refusal(line).about(host) for host, each in inspections.items() for line in each["obstacles"]]
    for host, each in inspections.items():
        if each["munge_digest"] not in (None, obstacles.munge_key_digest()):
            found.append(Finding(host, "Its munge key is not the controller's", "Take it out of the inventory."))
    yield from describe(found)


def refuse(problems: Iterable[str]) -> None:
    if lines := [f"- {problem}" for problem in problems]:
        raise Refusal("\n".join(["Nothing was changed, because the cluster cannot be adopted as it is:", *lines]))


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    return {"read": read, "inspect": inspect, "claim": claim, "finish": finish}[module.params["step"]](module, changes)


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
