from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_accounting
short_description: QOS, accounts and their users
description:
  - Runs on the first controller, through C(sacctmgr). QOS and accounts that are not declared are left alone.
  - A user who has jobs in an account stays in it, and the change is returned as pending.
author: The Railyard maintainers
extends_documentation_fragment: railyard.gpu.check_mode
options:
  cluster_name: {description: The cluster in the database., type: str, required: true}
  qos: {description: Entries as in C(slurm_qos)., type: list, elements: dict, default: []}
  accounts: {description: Entries as in C(slurm_accounts)., type: list, elements: dict, default: []}
"""

EXAMPLES = r"""
- name: Keep the accounts and QOS
  railyard.gpu.slurm_accounting:
    cluster_name: example
    accounts: "{{ preflight_plan.accounts }}"
"""

RETURN = r"""
changes: {description: One line for each change., returned: always, type: list, elements: str}
pending: {description: Changes that wait for jobs to end., returned: success, type: list, elements: str}
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.host.systemd import Unit
from ..module_utils.module import Changes, run_module
from ..module_utils.slurm import accounting, commands
from ..module_utils.store import Store

ARGUMENTS = {
    "cluster_name": {"type": "str", "required": True},
    "qos": {"type": "list", "elements": "dict", "default": []},
    "accounts": {"type": "list", "elements": "dict", "default": []},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    qos, accounts = module.params["qos"], module.params["accounts"]
    if not (qos or accounts):
        return {"pending": []}
    with Store().locked(read_only=module.check_mode):
        if module.check_mode and not Unit("slurmctld").active:
            steps = accounting.steps(qos, accounts, accounting.Database([], [], []), set())
        else:
            busy = {(job.user, job.account) for job in commands.jobs()}
            steps = accounting.steps(qos, accounts, read_database(module.params["cluster_name"]), busy)
        for command in steps.commands:
            if not module.check_mode:
                commands.ask(["sacctmgr", "--immediate", *command])
            changes.note(f"sacctmgr {' '.join(command)}")
    return {"pending": steps.pending}


def read_database(cluster: str) -> accounting.Database:
    def show(fields: tuple[str, ...], *what: str) -> list[accounting.Row]:
        argv = ["sacctmgr", "--noheader", "--parsable2", "show", *what, f"format={','.join(fields)}"]
        return accounting.parse_rows(commands.ask(argv), fields)

    return accounting.Database(
        qos=show(accounting.QOS_FIELDS, "qos"),
        associations=show(accounting.ASSOCIATION_FIELDS, "associations", f"Cluster={cluster}"),
        users=show(accounting.USER_FIELDS, "users"),
    )


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
