from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_accounting
short_description: Manage Slurm's QOS, accounts and their users
description:
  - Runs on the first controller, through C(sacctmgr).
  - A QOS or an account that it created is removed once it is no longer declared. Other undeclared ones are left alone.
  - An account's user that begins with C(@) stands for the members of that Unix group.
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
  offboarded_users:
    description: Users whose queued jobs are cancelled.
    type: list
    elements: str
    default: []
    version_added: 0.2.0
  refuse_impossible_jobs:
    description: Whether the declared QOS and V(normal) get the flag C(DenyOnLimit).
    type: bool
    default: false
    version_added: 0.2.0
  max_leavers:
    description: If more users than this would leave accounts because their groups no longer have them, none does.
    type: int
    default: 20
    version_added: 0.2.0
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

import pwd
import re
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.errors import Refusal, some_of
from ..module_utils.host.systemd import Unit
from ..module_utils.module import Changes, run_module
from ..module_utils.slurm import accounting, accounting_record, commands, further_settings, member_sync, retirement
from ..module_utils.slurm.database import Session
from ..module_utils.store import Store

ARGUMENTS = {
    "cluster_name": {"type": "str", "required": True},
    "qos": {"type": "list", "elements": "dict", "default": []},
    "accounts": {"type": "list", "elements": "dict", "default": []},
    "locked_users": {"type": "list", "elements": "str", "default": []},
    "offboarded_users": {"type": "list", "elements": "str", "default": []},
    "refuse_impossible_jobs": {"type": "bool", "default": False},
    "max_leavers": {"type": "int", "default": 20},
}


def work(module: AnsibleModule, changes: Changes) -> dict[str, Any]:
    params, store = module.params, Store()
    qos, accounts, locked = (params[name] for name in ("qos", "accounts", "locked_users"))
    if module.check_mode and not Unit("slurmctld").active:
        for command in accounting.steps(qos, accounts, accounting.Database([], [], []), set()).commands:
            changes.note(f"sacctmgr {' '.join(command)}")
        return {"pending": []}
    with store.locked(read_only=module.check_mode):
        owned, applied = accounting_record.read(store.directory), further_settings.read_record(store.directory)
        try:
            session = Session(params["cluster_name"], changes.note, module.check_mode)
        except Refusal:
            # A site may do without accounting, or keep its own.
            if qos or accounts or locked or any(owned or ()):
                raise
            return {"pending": []}
        further = further_settings.declared(qos, accounts, params["refuse_impossible_jobs"])
        # A misspelt key is refused before anything changes.
        further_settings.read_shown([setting for setting in further if setting not in applied], session.cluster)
        if not module.check_mode:
            member_sync.save(
                store.directory, member_sync.declare(session.cluster, accounts, locked, params["max_leavers"])
            )
        if offboarded := params["offboarded_users"]:
            session.cancel_waiting([job for job in session.jobs() if job.is_waiting and job.use.user in offboarded])
        accounts, _, doubts = member_sync.expand(session, accounts, locked, params["max_leavers"])
        warn_of_strangers(module, accounts, session.now)
        pending = converge(session, store, owned, qos, accounts, locked)

        def save(record: further_settings.Record) -> None:
            if not module.check_mode:
                further_settings.save_record(store.directory, record)

        further_settings.converge(session, further, applied, save)
    return {"pending": doubts + pending}


def converge(
    session: Session,
    store: Store,
    recorded: retirement.Owned | None,
    qos: list[dict[str, Any]],
    declared: list[dict[str, Any]],
    locked: list[str],
) -> list[str]:
    """Creates, changes and removes QOS, accounts and memberships. Returns what waits for jobs."""

    def record(owned: retirement.Owned) -> None:
        nonlocal recorded
        if owned != recorded and not session.check_mode:
            accounting_record.save(store.directory, owned)
        recorded = owned

    owned = retirement.claim(recorded, qos, declared, session.now)
    # Each record is written before what it tells of, so that an interrupted run forgets nothing.
    record(owned)
    jobs = {job.use for job in session.jobs()}
    retired = retirement.retired_accounts(owned, declared)
    accounts, pending = retirement.keep_qos_in_use(declared, session.now, jobs)
    steps = accounting.steps(qos, accounts, session.now, {(job.user, job.account) for job in jobs}, retired)
    session.run(steps.commands)
    session.run(retirement.closing_commands(session.now, accounting.leavers(accounts, session.now, retired), locked))
    pending += steps.pending + remove_accounts(session, retired, jobs)
    others_use = qos_of_others(session, owned, declared) if owned.qos - {q["name"] for q in qos} else set()
    steps, closed = retirement.qos_steps(owned, qos, session.now, jobs, others_use)
    record(owned._replace(closed_qos=owned.closed_qos | closed))
    session.run(steps.commands)
    record(retirement.claim(owned._replace(closed_qos=closed), [], [], session.now))
    return pending + steps.pending


def warn_of_strangers(module: AnsibleModule, accounts: list[dict[str, Any]], now: accounting.Database) -> None:
    """Slurm takes any name, and so a misspelt one too."""
    new = {user for account in accounts for user in account["users"]} - {row["User"] for row in now.users}
    strangers = []
    for name in [] if module.check_mode else sorted(new):
        try:
            pwd.getpwnam(name)
        except KeyError:
            strangers.append(name)
    if strangers:
        module.warn(
            f"slurm_accounts lists {some_of(strangers)}, whom the controller does not know. Check the spelling."
        )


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


if __name__ == "__main__":
    run_module(ARGUMENTS, work)
