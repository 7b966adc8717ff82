from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_accounting
short_description: Manage Slurm's QOS, accounts and their users
description:
  - Runs on the first controller, through C(sacctmgr).
  - A QOS or an account that it created is removed once it is no longer declared. Other undeclared ones are left alone.
  - What still has jobs takes no new ones, and its removal is returned as pending.
author: The Railyard maintainers (!UNKNOWN)
extends_documentation_fragment:
  - railyard.gpu.check_mode.no_diff
  - railyard.gpu.internal
options:
  cluster_name:
    description: The cluster's name in the accounting database.
    type: str
    required: true
  qos:
    description: The QOS to create or update, with the entries of the variable C(slurm_qos).
    type: list
    elements: dict
    default: []
  accounts:
    description: The accounts to create or update, with the entries of the variable C(slurm_accounts).
    type: list
    elements: dict
    default: []
  locked_users:
    description: Users whose associations take no new jobs.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Create and update the accounts and QOS
  railyard.gpu.slurm_accounting:
    cluster_name: example
    accounts: "{{ preflight_plan.accounts }}"
"""

RETURN = r"""
changes:
  description: One line for each change that was made or, in check mode, would be made.
  returned: always
  type: list
  elements: str
  sample: ["sacctmgr add user Name=alice Account=vision"]
pending:
  description: The changes that wait for jobs to end.
  returned: success
  type: list
  elements: str
  sample: ["alice leaves account vision once their jobs have ended"]
"""

import re
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import Refusal
from ..module_utils.host.systemd import Unit
from ..module_utils.module import Changes, run_module
from ..module_utils.slurm import accounting, accounting_record, commands, retirement
from ..module_utils.store import Store

ARGUMENTS = {
    "cluster_name": {"type": "str", "required": True},
    "qos": {"type": "list", "elements": "dict", "default": []},
    "accounts": {"type": "list", "elements": "dict", "default": []},
    "locked_users": {"type": "list", "elements": "str", "default": []},
}


class Session:
    """The database, and the commands that change it. In check mode their effect is predicted."""

    def __init__(self, module: AnsibleModule, changes: Changes) -> None:
        self._check_mode, self._changes, self.cluster = module.check_mode, changes, module.params["cluster_name"]
        self.now = self._read()

    def run(self, batch: list[list[str]]) -> None:
        for command in batch:
            if not self._check_mode:
                commands.ask(["sacctmgr", "--immediate", *command])
            self._changes.note(f"sacctmgr {' '.join(command)}")
        if batch:
            self.now = retirement.foreseen(self.now, batch) if self._check_mode else self._read()

    def is_shared(self) -> bool:
        return len(show(("Cluster",), "clusters")) > 1

    def _read(self) -> accounting.Database:
        association_fields = (*accounting.ASSOCIATION_FIELDS, "GrpSubmitJobs", "Comment")
        return accounting.Database(
            qos=show((*accounting.QOS_FIELDS, "GrpSubmitJobs"), "qos"),
            associations=show(association_fields, "associations", f"Cluster={self.cluster}"),
            users=show(accounting.USER_FIELDS, "users"),
        )


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    qos, accounts, locked = (module.params[name] for name in ("qos", "accounts", "locked_users"))
    if module.check_mode and not Unit("slurmctld").active:
        for command in accounting.steps(qos, accounts, accounting.Database([], [], []), set()).commands:
            changes.note(f"sacctmgr {' '.join(command)}")
        return {"pending": []}
    store = Store()
    with store.locked(read_only=module.check_mode):
        recorded = accounting_record.read(store.directory)

        def record(owned: retirement.Owned) -> None:
            nonlocal recorded
            if owned != recorded and not module.check_mode:
                accounting_record.save(store.directory, owned)
            recorded = owned

        try:
            session = Session(module, changes)
        except Refusal:
            # A site may do without accounting, or keep its own.
            if qos or accounts or locked or any(recorded or ()):
                raise
            return {"pending": []}
        owned = retirement.claim(recorded, qos, accounts, session.now)
        # Each record is written before what it tells of, so that an interrupted run forgets nothing.
        record(owned)
        jobs = read_jobs()
        retired = retirement.retired_accounts(owned, accounts)
        accounts, pending = retirement.keep_qos_in_use(accounts, session.now, jobs)
        steps = accounting.steps(qos, accounts, session.now, {(job.user, job.account) for job in jobs}, retired)
        session.run(steps.commands)
        session.run(
            retirement.closing_commands(session.now, accounting.leavers(accounts, session.now, retired), locked)
        )
        pending += steps.pending + remove_accounts(session, retired, jobs)
        others_use = (
            qos_of_others(session, owned, module.params["accounts"]) if owned.qos - {q["name"] for q in qos} else set()
        )
        steps, closed = retirement.qos_steps(owned, qos, session.now, jobs, others_use)
        record(owned._replace(closed_qos=owned.closed_qos | closed))
        session.run(steps.commands)
        record(retirement.claim(owned._replace(closed_qos=closed), [], [], session.now))
    return {"pending": pending + steps.pending}


def remove_accounts(session: Session, retired: frozenset[str], jobs: set[retirement.JobUse]) -> list[str]:
    names, pending = retirement.account_removals(retired, session.now, jobs)
    here_only = [f"Cluster={session.cluster}"] if names and session.is_shared() else []
    session.run([["delete", "account", "where", f"Name={name}", *here_only] for name in names])
    return pending


def qos_of_others(session: Session, owned: retirement.Owned, accounts: list[dict[str, Any]]) -> set[str]:
    """A QOS belongs to all clusters of a database, and slurmctld does not start without that of a partition."""
    if session.is_shared():
        return set(owned.qos)
    partitions = commands.ask(["scontrol", "--all", "--oneliner", "show", "partitions"])
    named = {name for names in re.findall(r"qos=(\S+)", partitions.lower()) for name in names.split(",")}
    declared = {account["name"] for account in accounts if not account.get("open")}
    return named | retirement.qos_of_others(session.now, owned.accounts | declared)


def read_jobs() -> set[retirement.JobUse]:
    rows = commands.queue("%u|%q|%a")
    parts = (row.split("|", 2) for row in set(rows) if row.count("|") >= 2)
    return {retirement.JobUse(user, account, qos) for user, qos, account in parts}


def show(fields: tuple[str, ...], *what: str) -> list[accounting.Row]:
    argv = ["sacctmgr", "--noheader", "--parsable2", "show", *what, f"format={','.join(fields)}"]
    return accounting.parse_rows(commands.ask(argv), fields)


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
