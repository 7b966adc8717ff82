"""Who may log in to a node without having a job there."""

from __future__ import annotations

import shlex

from .entries import as_lines
from .inputs import Host, Inputs

PROGRAM = "/usr/local/libexec/railyard/is-admin"
PAM_MODULE = f"pam_exec.so quiet quiet_log {PROGRAM}"


def is_restricted(host: Host, inputs: Inputs) -> bool:
    return bool(host.settings["slurm_restrict_ssh"]) and not (
        inputs.is_login(host) or "slurm_controller" in host.groups
    )


def names(host: Host) -> list[str]:
    # Whoever may use sudo passes anyway. Another way of becoming root needs its user named.
    operator = [host.remote_user] if host.remote_user and not host.status["sudo_user"] else []
    return sorted({"root", *operator, *host.settings["slurm_ssh_admins"]})


def script(host: Host) -> str:
    tests = [
        f'id -Gnz -- "$PAM_USER" | grep -qzxF -- {shlex.quote(name[1:])}'
        if name.startswith("@")
        else f'[ "$PAM_USER" = {shlex.quote(name)} ]'
        for name in names(host)
    ]
    return as_lines(
        [
            "#!/bin/sh",
            "# Written by Railyard. Succeeds for users who may SSH here without a job.",
            "# It must work while Slurm is down.",
            "PATH=/usr/sbin:/usr/bin:/sbin:/bin",
            *(f"{test} && exit 0" for test in tests),
            'exec sudo -n -l -U "$PAM_USER" /bin/sh >/dev/null 2>&1',
        ]
    )
