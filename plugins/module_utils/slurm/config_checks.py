"""What can be told about a new configuration before any daemon loads it."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path

from .. import programs
from ..errors import Refusal
from . import versions
from .syntax import first_values

# Only slurmd loads these, so slurmctld would accept a misspelt one and hand it to every node.
NODE_PLUGINS = {
    "TaskPlugin": "task",
    "ProctrackType": "proctrack",
    "JobAcctGatherType": "jobacct_gather",
    "JobContainerType": "job_container",
    "MpiDefault": "mpi",
}


def check(files: dict[str, str], directory: Path) -> None:
    """Raises Refusal unless the installed Slurm parses `files` and has the plugins that they name."""
    release = versions.release_of(programs.output_of(["slurmctld", "-V"]))
    if release and (cause := versions.unsupported(release)):
        raise Refusal(f"{cause}. Point slurm_repository at a release in that range.")
    with tempfile.TemporaryDirectory(prefix="railyard-") as draft:
        for other in directory.iterdir():
            if other.name not in files:
                Path(draft, other.name).symlink_to(other)
        for name, text in files.items():
            Path(draft, name).write_text(text)
        parsed = programs.run(["scontrol", "show", "hostnames", "a"], env={"SLURM_CONF": f"{draft}/slurm.conf"})
    if parsed.status:
        raise rejection(parsed.complaint.replace(draft + "/", ""))
    plugin_directories = _plugin_directories(files["slurm.conf"])
    installed = {plugin.stem for each in plugin_directories for plugin in each.glob("*.so")}
    # From 25.11 these have another name, and Slurm takes both.
    installed |= {name.replace("namespace_", "job_container_") for name in installed}
    if missing := missing_plugins(files["slurm.conf"], installed):
        raise rejection(f"this Slurm has no plugin {', '.join(missing)}")
    if missing := missing_spank_plugins(files["plugstack.conf"], plugin_directories):
        cause = f"slurm_plugstack requires {', '.join(missing)}, and slurmctld would crash for want of it"
        raise Refusal(f"{cause}. Install it on the controller too, correct the path, or make it optional.")


def missing_plugins(slurm_conf: str, installed: set[str]) -> list[str]:
    wanted = (
        f"{kind}/{name.rpartition('/')[2]}"
        for key, kind in NODE_PLUGINS.items()
        for value in first_values(slurm_conf, key)
        for name in value.strip('"').split(",")
    )
    return [name for name in wanted if not name.endswith(("/", "/none")) and name.replace("/", "_") not in installed]


def missing_spank_plugins(plugstack: str, plugin_directories: list[Path]) -> list[str]:
    required = re.findall(r"^\s*required\s+([^\s#]+)", plugstack, re.MULTILINE | re.IGNORECASE)
    # Joined to a directory, an absolute path stays as it is.
    return [name for name in required if not any((each / name).is_file() for each in [Path("/"), *plugin_directories])]


def rejection(complaint: str) -> Refusal:
    complaint = re.sub(r"^scontrol: ", "", complaint, flags=re.MULTILINE)
    return Refusal(
        f"Slurm rejects the new configuration, so the previous one stays:\n{complaint}\n"
        "Correct slurm_conf, slurm_cgroup_conf, slurm_partitions, slurm_plugstack or slurm_node."
    )


def _plugin_directories(slurm_conf: str) -> list[Path]:
    named = [Path(path) for value in first_values(slurm_conf, "PluginDir") for path in value.split(":")]
    return named or [*Path("/usr/lib").glob("*/slurm*"), *Path("/usr/lib").glob("slurm*")]
