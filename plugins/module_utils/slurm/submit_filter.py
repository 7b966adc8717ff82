"""The script that refuses the jobs of locked users. Unlike a limit, it works while accounts are not enforced."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ..text import HEADER

FILE = "job_submit.lua"
FUNCTIONS = """
function slurm_job_submit(job, partitions, submit_uid)
    if locked[job.user_id] then
        slurm.log_user("The user %s is locked.", locked[job.user_id])
        return slurm.ERROR
    end
    return slurm.SUCCESS
end

function slurm_job_modify(job, record, partitions, modify_uid)
    return slurm.SUCCESS
end
"""


def render(uids: Mapping[str, int]) -> str:
    rows = "".join(f'    [{uid}] = "{name}",\n' for name, uid in sorted(uids.items()))
    return f"{HEADER.replace('#', '--')}local locked = {{\n{rows}}}\n{FUNCTIONS}"


def names_in(script: str) -> list[str]:
    return re.findall(r'^ +\[\d+\] = "(.*)",$', script, re.MULTILINE)


def is_named(plugins: str) -> bool:
    """Whether a value of JobSubmitPlugins loads the script."""
    return any(plugin.strip().rpartition("/")[2] == "lua" for plugin in plugins.lower().split(","))
