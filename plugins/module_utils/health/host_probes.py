"""The probes for the host around the GPUs, and for the site's own checks. probes.py says what a probe must do."""

from __future__ import annotations

import re
from pathlib import Path

from .. import programs
from ..errors import Refusal
from ..hardware.sysfs import read_text
from ..scheduler import choice, usage
from ..verdicts import REBOOT, REPAIR, Result
from .probes import Round

MEMINFO = Path("/proc/meminfo")
# One module of 32 is 3% of the memory. Kernels and their settings differ by less than this.
MEMORY_TOLERANCE = 0.025
# As monitoring plugins have them.
PROGRAM_LEVELS = {0: "pass", 1: "warn", 2: "fail"}


def memory_size(this_round: Round) -> list[Result]:
    if not (total := re.search(r"^MemTotal: +(\d+) kB", read_text(MEMINFO), re.MULTILINE)):
        return [Result("memory_size", "unknown", f"{MEMINFO} cannot be read")]
    mib, expected = int(total[1]) // 1024, this_round.config["memory_mib"]
    if mib < expected * (1 - MEMORY_TOLERANCE):
        text = f"it has {mib // 1024} of {expected // 1024} GiB of memory"
        return [Result("memory_size", "fail", text, "check its modules, or run site.yml if that is meant")]
    return [Result("memory_size", "pass")]


def raid_arrays(this_round: Round) -> list[Result]:
    results = [Result("raid", "pass")]
    for array in sorted(this_round.sysfs.glob("block/md*/md")):
        name = array.parent.name
        if read_text(array / "array_state") == "broken":
            results.append(Result("raid", "fail", f"the array {name} has lost a disk that it needs", REPAIR))
        elif read_text(array / "degraded") not in ("", "0"):
            results.append(Result("raid", "warn", f"the array {name} runs without one of its disks", "replace it"))
    return results


def pcie_errors(this_round: Round) -> list[Result]:
    """The kernel counts each device's errors from the boot on. It has no such files where the firmware handles them."""
    config, results = this_round.config, [Result("pcie_errors", "pass")]
    for bus_id in [*config["gpus"], *config["adapter_bus_ids"].values(), *config["bridges"]]:
        gpus = (bus_id,) if bus_id in config["gpus"] else ()
        for file, level, kind in (("aer_dev_fatal", "fail", "a fatal"), ("aer_dev_nonfatal", "warn", "an uncorrected")):
            counts = read_text(this_round.sysfs / "bus/pci/devices" / bus_id / file)
            if re.search(r"^TOTAL_ERR_\w+ [1-9]", counts, re.MULTILINE):
                remedy = REBOOT if level == "fail" else "reseat it if that goes on"
                results.append(Result("pcie_errors", level, f"{bus_id} had {kind} PCIe error", remedy, gpus=gpus))
    return results


def leftover_processes(this_round: Round) -> list[Result]:
    """Only warns, because a site may run programs on its GPUs outside the scheduler."""
    observations, earlier = this_round.observations, this_round.observations.leftovers
    observations.leftovers = []
    try:
        if this_round.config["gpus"] and not choice.for_own_node().local_work([]):
            observations.leftovers = usage.gpus_in_use()
    except Refusal as error:
        return [Result("leftovers", "unknown", str(error))]
    # Seen in two rounds, so that a job which is just starting or ending does not count.
    lasting = [text for text in observations.leftovers if text in earlier]
    return [Result("leftovers", "pass"), *(Result("leftovers", "warn", f"with no job, {text}") for text in lasting)]


def site_programs(this_round: Round) -> list[Result]:
    results = [Result("programs", "pass")]
    for path in this_round.config["programs"]:
        outcome, name = programs.run([path], this_round.config["tool_timeout"]), Path(path).name
        said = (outcome.stdout.strip() or outcome.complaint).splitlines()[0][:150]
        results.append(Result("programs", PROGRAM_LEVELS.get(outcome.status, "unknown"), f"{name}: {said}", code=name))
    return results
