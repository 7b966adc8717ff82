"""Finds Slurm's commands in a script. A prolog or an epilog that calls one can deadlock the scheduler."""

from __future__ import annotations

import re

SLURM_COMMAND = re.compile(
    r"(?:^|[\s;&|(`\"'\[])(?:[\w/.${}-]*/)?"
    r"(sacct|sacctmgr|salloc|sattach|sbatch|sbcast|scancel|scontrol|sdiag|sinfo|sprio|squeue|sreport|srun|sshare|sstat|strigger)"
    r"(?=$|[\s;&|)`\"'])"
)


def slurm_commands_in(text: str) -> list[str]:
    code = (re.sub(r"(^|\s)#.*", "", line) for line in text.splitlines())
    return sorted({name for line in code for name in SLURM_COMMAND.findall(line)})
