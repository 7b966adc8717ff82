"""Brings a host to what one railyard.gpu.ensure task declares, or finds that it is there already."""

from __future__ import annotations

import json
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from .. import programs
from ..disk import write_atomically
from ..errors import Refusal
from ..module import Changes
from . import apt_sources, downloads, files, packages, services
from .previous_files import PreviousFiles

# What each task last declared. Discovery checks it again in full, so it is never taken as proof of anything.
DECLARED = Path("/run/railyard-declared")


def keep(params: dict[str, Any]) -> None:
    write_atomically(DECLARED / f"{params['declaration']['task']}.json", json.dumps(params).encode())


def unchanged_declarations(module: AnsibleModule, generation: str | None, tags: list[str]) -> list[str]:
    """Checks the kept declarations of this generation, and returns the digests of those that would change nothing."""
    unchanged, check_mode = [], module.check_mode
    module.check_mode = True
    try:
        for path in DECLARED.glob("*.json") if generation else []:
            with suppress(Refusal, OSError, ValueError, KeyError):  # Its own task then looks, and reports.
                params, foreseen = json.loads(path.read_bytes()), Changes()
                declaration = params["declaration"]
                is_wanted = "all" in tags or set(tags).intersection(declaration["tags"])
                if not is_wanted or declaration["generation"] != generation:
                    continue
                if not converge(module, params, foreseen) and not foreseen.done:
                    unchanged.append(declaration["digest"])
    finally:
        module.check_mode = check_mode
    return unchanged


def converge(module: AnsibleModule, params: dict[str, Any], changes: Changes) -> dict[str, Any]:
    entries = [entry for entry in params["files"] if entry["state"] != "ignored"]
    for entry in entries:
        files.check_entry(entry)
    for service in params["services"]:
        services.check_alive(service)
    try:
        for entry in params["downloads"]:
            downloads.ensure_download(entry["url"], Path(entry["path"]), entry["sha256"], changes, module.check_mode)
    except downloads.Unreachable as error:
        if params["optional_downloads"]:
            return {"gave_up": str(error)}
        raise
    for path in apt_sources.system_sources() if params["components"] else []:
        files.edit_text(module, path, partial(apt_sources.with_components, components=params["components"]), changes)
    if params["packages"] and packages.start_policy_was_left():
        changes.note(f"remove {packages.START_POLICY}, which an interrupted install left")
        if not module.check_mode:
            packages.START_POLICY.unlink(missing_ok=True)
    missing = packages.missing(params["packages"])
    if plain := [wish for wish in missing if "=" not in wish]:
        changes.note(f"install {', '.join(plain)}")
        if not module.check_mode:
            packages.finish_interrupted()
            if packages.lists_are_stale():
                packages.update_lists()
            # The action plugin installs them and calls again.
            return {"missing_packages": plain}
    if exact := [wish for wish in missing if "=" in wish]:
        changes.note(f"install {', '.join(exact)}")
        if not module.check_mode:
            packages.install_exactly(exact)
    if params["debs"]:
        downloads.ensure_debs(params["debs"], changes, module.check_mode)
    if loose := sorted({package.name for package in packages.installed(params["holds"]) if not package.held}):
        changes.note(f"hold {', '.join(loose)}")
        if not module.check_mode:
            packages.hold(loose)
    declared = {entry["path"] for entry in entries}
    watched = {path for service in params["services"] for path in service["watch"]}
    previous = PreviousFiles([] if module.check_mode else watched & declared)
    rewritten = {path for entry in entries for path in files.ensure_path(module, entry, declared, changes)}
    files.close_parents(module, declared, changes)
    for name in params["kernel_modules"]:
        if not Path("/sys/module", name).exists():
            changes.note(f"load {name}")
            if not module.check_mode:
                programs.output_of(["modprobe", "--", name])
    for command in params["commands"]:
        ensure_command(command, changes, module.check_mode)
    for service in params["services"]:
        services.ensure_service(service, rewritten, previous, changes, module.check_mode)
    return {}


def ensure_command(command: dict[str, Any], changes: Changes, check_mode: bool) -> None:
    stamp = Path(command["stamp"]) if command["stamp"] else None
    probe = programs.run(command["unless"]) if command["unless"] else None
    if (stamp and stamp.exists()) or (probe and probe.status == 0):
        return
    changes.note(f"run {command['run'][0] if command['secret'] else ' '.join(command['run'])}")
    if probe and probe.stdout and not command["secret"]:
        changes.diffs.append({"prepared": probe.stdout})
    if check_mode:
        return
    outcome = programs.run(command["run"], command["timeout"])
    if outcome.status:
        reason = f"exit status {outcome.status}" if command["secret"] else outcome.complaint
        raise Refusal(f"{command['run'][0]} failed: {reason}")
    if stamp:
        stamp.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        stamp.touch()
