"""Who may submit jobs after this run, with warnings where that changes somebody's access as a side effect."""

from __future__ import annotations

from typing import Any, NamedTuple

from ...module_utils.errors import Finding, some_of
from ...module_utils.host.accounts import User
from ...module_utils.slurm import accounting, group_members, submit_filter, syntax
from ...module_utils.slurm.access import SlurmAccess, is_enforcing
from .inputs import Inputs, Settings


class JobAccess(NamedTuple):
    accounts: list[dict[str, Any]]
    locked: list[str]
    # Those of them whose queued jobs are cancelled.
    offboarded: list[str]
    # The uids for submit_filter, which cannot be used everywhere.
    filtered: dict[str, int]
    filter_changes: bool
    problems: list[Finding]
    warnings: list[Finding]


def plan_access(inputs: Inputs, users: list[User]) -> JobAccess:
    settings, now = inputs.settings, inputs.stored.access if inputs.stored else None
    conf = settings["slurm_conf"]
    locked = _locked(inputs, users)
    accounts = accounting.with_default_account(_with_local_groups(settings), [user["name"] for user in users], locked)
    enforces = bool(settings["slurm_accounts"] or settings["slurm_qos"])
    if syntax.mentions(conf, "AccountingStorageEnforce"):
        enforces = is_enforcing(",".join(syntax.items(conf, "AccountingStorageEnforce")))
    problems, warnings = [], []
    obstacle = _filter_obstacle(conf, now) if locked else None
    if obstacle and not enforces:
        cause = f"The locked users {some_of(sorted(locked))} can still submit jobs, because {obstacle}"
        warnings.append(Finding("", cause, "Declare an account, so that accounts are enforced."))
    filtered = {} if obstacle else locked
    if now and now["enforces_accounts"] and not enforces:
        cause = "Accounts are enforced no longer, so every user can submit jobs without limits"
        warnings.append(Finding("", cause, "If that is not intended, put slurm_accounts and slurm_qos back."))
    if now and now["enforces_accounts"] is False and enforces:
        problems += _stranded_jobs(now, accounts)
        cause = "Accounts are enforced from this run on, so only users who have one can submit jobs"
        warnings.append(Finding("", cause, "List those who are not in users_list under users in slurm_accounts."))
    if now and now["enforces_accounts"] is not None and enforces:
        warnings += _moves_to_the_default(now, accounts, _with_local_groups(settings))
    filter_changes = bool(now and now["enforces_accounts"] is not None and set(now["filtered_users"]) != set(locked))
    offboarded = [entry["name"] for entry in settings["users_list"] if entry["offboarded"] and entry["name"] in locked]
    return JobAccess(accounts, sorted(locked), offboarded, filtered, filter_changes, problems, warnings)


def follows_groups(settings: Settings) -> bool:
    return any(map(group_members.groups_of, _with_local_groups(settings)))


def _with_local_groups(settings: Settings) -> list[dict[str, Any]]:
    """The accounts, with the members of users_groups in place of those groups. The controller looks the others up."""
    groups = settings["users_groups"] if settings["users_enabled"] else []
    members = {f"@{group['name']}": group["members"] for group in groups}
    return [
        account | {"users": [user for name in account["users"] for user in members.get(name, [name])]}
        for account in settings["slurm_accounts"]
    ]


def _locked(inputs: Inputs, users: list[User]) -> dict[str, int]:
    """The uid of each locked user. One who was locked and then taken out of users_list stays locked."""
    stored, listed = inputs.stored, {user["name"] for user in users}
    remembered = stored.cluster["user_ids"] if stored and stored.cluster else {}
    expired = stored.access["expired_users"] if stored and stored.access else []
    unlisted = {name: remembered[name][0] for name in expired if name in remembered and name not in listed}
    return unlisted | {user["name"]: user["uid"] for user in users if user["locked"]}


def _filter_obstacle(conf: dict[str, Any], now: SlurmAccess | None) -> str | None:
    if submit_filter.is_named(syntax.get(conf, "JobSubmitPlugins")) or (now and now["has_foreign_filter"]):
        return f"the site has a {submit_filter.FILE} of its own"
    return "this Slurm was built without Lua" if now and now["lacks_lua"] else None


def _stranded_jobs(now: SlurmAccess, accounts: list[dict[str, Any]]) -> list[Finding]:
    if now["queued"] is None or (now["queued"] and now["associations"] is None):
        cause = "Enforcing accounts can strand queued jobs, and Slurm does not say which there are"
        return [Finding("", cause, "Run site.yml without slurm_accounts and slurm_qos first, until Slurm answers.")]
    pairs = {(user, account["name"]) for account in accounts for user in account["users"]}
    pairs |= {(entry[0], entry[1]) for entry in now["associations"] or []}
    # A job that names no account gets its user's default.
    pairs |= {(user, "") for user, _ in pairs}
    stranded = [
        f"{user} in {account}" if account else user for user, account in now["queued"] if (user, account) not in pairs
    ]
    cause = f"Enforcing accounts would strand the queued jobs of {some_of(stranded)}"
    fix = "List them under users in slurm_accounts, or let those jobs start first."
    return [Finding("", cause, fix)] if stranded else []


def _moves_to_the_default(
    now: SlurmAccess, accounts: list[dict[str, Any]], declared: list[dict[str, Any]]
) -> list[Finding]:
    name = accounting.DEFAULT_ACCOUNT
    default = next((account for account in accounts if account["name"] == name), None)
    if not default or default["max_gpus"] is not None:
        return []
    listed = {user for account in declared for user in account["users"]}
    moving = [user for user in default["users"] if user not in listed]
    if now["associations"] is not None:
        members = {user for user, account in now["associations"] if account == name}
        elsewhere = {user for user, _ in now["associations"]} - members
        moving = [user for user in moving if user in elsewhere]
    cause = f"No account lists {some_of(moving)}, who therefore get the account {name}, which has no limit on GPUs"
    fix = f"List them in an account, lock them, or declare {name} in slurm_accounts with max_gpus."
    return [Finding("", cause, fix)] if moving else []
