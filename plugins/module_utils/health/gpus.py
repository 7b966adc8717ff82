"""Verdicts on what nvidia-smi says."""

from __future__ import annotations

import re
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ..hardware import nvidia_smi
from ..programs import Outcome
from ..verdicts import REBOOT, REBOOT_WHEN_IDLE, REPAIR, Result
from . import saved_output, xids

# The checks that a complete and clean answer of nvidia-smi passes.
CHECKS = ("driver", "gpus", "memory", "slowdown", "pcie", "fabric")
# A path below <gpu> whose text is Yes, with its level, meaning and remedy.
FLAGS = (
    ("remapped_rows/remapped_row_failure", "fail", "failed to remap a row", REPAIR),
    ("ecc_errors/aggregate/sram_threshold_exceeded", "fail", "has too many SRAM errors", REPAIR),
    ("ecc_errors/unrepairable_memory", "fail", "has memory that cannot be repaired", REPAIR),
    ("gpu_reset_status/reset_required", "fail", "needs a reset", REBOOT),
    ("remapped_rows/remapped_row_pending", "warn", "has a row to remap", REBOOT_WHEN_IDLE),
    ("retired_pages/pending_retirement", "warn", "has a page to retire", REBOOT_WHEN_IDLE),
    ("ecc_errors/channel_repair_pending", "warn", "has a channel to repair", REBOOT_WHEN_IDLE),
    ("ecc_errors/tpc_repair_pending", "warn", "has a TPC to repair", REBOOT_WHEN_IDLE),
)
# Codes of results.
LOST, NEEDS_RESET = "lost", "needs a reset"
NO_VALUE = ("", "N/A", "[N/A]")
# One XML document. One that is cut off ends where the next begins.
_DOCUMENT = re.compile(r"<nvidia_smi_log\b.*?(?:</nvidia_smi_log>|(?=<nvidia_smi_log\b)|\Z)", re.DOTALL)
_PROLOG = re.compile(r"<\?xml [^<>]*>\s*(?:<!DOCTYPE [^<>]*>\s*)?(?:<!--.*?-->\s*)?(?=<nvidia_smi_log\b)")
INCOMPLETE = Result("driver", "unknown", "this is not the whole output of nvidia-smi -q -x")


def judge_run(outcome: Outcome, full_width: bool) -> tuple[list[Result], int]:
    """Judges a run of `nvidia-smi -q -x`, and counts its GPUs. A failure of the tool itself gives unknown."""
    if not outcome.status:
        return judge_xml(outcome.stdout, full_width)
    broken = Result("driver", "unknown", f"nvidia-smi failed ({outcome.complaint[-200:]})", "repair the tool")
    # It may have printed some GPUs before it gave up.
    printed = judge_xml(f"{outcome.stdout}\n{outcome.stderr}", full_width)[0]
    return [result for result in printed if result.level == "fail"] or [broken], 0


def judge_xml(xml: str, full_width: bool = False) -> tuple[list[Result], int]:
    """Judges the output of `nvidia-smi -q -x`, and counts its GPUs. With `full_width`, a narrow PCIe link fails."""
    text = _PROLOG.sub("", nvidia_smi.without_noise(xml))
    runs, seen, is_complete = [], set(), True
    for document in _DOCUMENT.findall(text):
        gpus, is_whole, announced = _read(document)
        results = [result._replace(gpus=(_bus_id(gpu),)) for gpu in gpus for result in _judge_gpu(gpu, full_width)]
        if not (gpus and is_whole):
            results.append(INCOMPLETE)
        elif announced != len(gpus):
            results.append(Result("gpus", "unknown", f"it announces {announced} GPUs and lists {len(gpus)}"))
        runs.append(results)
        is_complete = is_complete and is_whole and announced == len(gpus) > 0
        seen |= {(gpu.attrib["id"], gpu.findtext("uuid")) for gpu in gpus}
    rest = _DOCUMENT.sub("\n", text)
    of_rest = _judge_complaints(rest) or (saved_output.judge_rest("driver", rest) if runs else [INCOMPLETE])
    results = saved_output.of_runs(runs) + of_rest
    if is_complete and not of_rest:
        # A GPU that answers only in part has not shown that its memory or its clocks are sound.
        is_read = not any(result.level == "unknown" for result in results)
        results += [Result(check, "pass") for check in (CHECKS if is_read else ("driver", "gpus"))]
    return results, len(seen)


def judge_links(outcome: Outcome, expected: int) -> list[Result]:
    """Judges a run of `nvidia-smi nvlink -s`. Each GPU must have `expected` active links."""
    sections = re.split(r"^GPU (\d+):", outcome.stdout, flags=re.MULTILINE)[1:]
    if not sections:
        return [Result("nvlink", "unknown", "nvidia-smi does not list the NVLinks", "repair the tool")]
    results = [Result("nvlink", "pass")]
    for index, text in zip(sections[::2], sections[1::2], strict=True):
        active = len(re.findall(r"Link \d+: [\d.]+ GB/s", text))
        if not re.search(r"Link \d+:|inactive|MIG mode", text, re.IGNORECASE):
            results.append(Result("nvlink", "unknown", f"nvidia-smi does not list the NVLinks of GPU {index}"))
        elif active < expected and "MIG mode" not in text:
            results.append(Result("nvlink", "fail", f"GPU {index} has {active} of {expected} NVLinks", REBOOT))
    return results


def _judge_complaints(said: str) -> list[Result]:
    if "version mismatch" in said:
        return [Result("driver", "fail", "the driver's module and libraries differ", REBOOT)]
    if lost := re.search(r"handle for GPU\s?(\S+)|GPU is lost|fallen off the bus", said):
        return [Result("gpus", "fail", f"GPU {(lost[1] or '').rstrip(':')} is lost", REBOOT)]
    return []


def _read(document: str) -> tuple[list[Element], bool, int]:
    """Returns the GPUs, whether the document is whole, and the count of GPUs that it announces.

    A document that is cut off still gives the GPUs before the cut.
    """
    parser: ElementTree.XMLPullParser[Element] = ElementTree.XMLPullParser(["end"])
    ended: list[Element] = []
    try:
        parser.feed(document)
        for *_, element in parser.read_events():
            if isinstance(element, Element) and element.tag in ("gpu", "attached_gpus", "nvidia_smi_log"):
                ended.append(element)
    except ElementTree.ParseError:
        pass
    counts = ((each.text or "").strip() for each in ended if each.tag == "attached_gpus")
    announced = sum(int(count) for count in counts if re.fullmatch("[0-9]{1,6}", count))
    gpus = [each for each in ended if each.tag == "gpu" and "id" in each.attrib]
    return gpus, any(each.tag == "nvidia_smi_log" for each in ended), announced


def _bus_id(gpu: Element) -> str:
    return re.sub(r"^0000(?=\w{4}:)", "", gpu.attrib["id"].lower())


def _judge_gpu(gpu: Element, full_width: bool) -> Iterator[Result]:
    def text(path: str) -> str:
        return (gpu.findtext(path) or "").strip()

    name = f"GPU {_bus_id(gpu)}"
    values, unreadable = nvidia_smi.values_of(gpu), nvidia_smi.unreadable_parts(gpu)
    if "GPU is lost" in values:
        yield Result("gpus", "fail", f"{name} is lost", REBOOT, LOST)
        return
    if nvidia_smi.NEEDS_RESET in values:
        yield Result("gpus", "fail", f"{name} needs a reset", REBOOT, NEEDS_RESET)
        return
    if len(unreadable) >= nvidia_smi.DEAD_PARTS:
        yield Result("gpus", "fail", f"{name} does not answer queries", REBOOT)
        return
    if unreadable or ("Unknown Error" in values and not text("uuid")):
        yield Result("gpus", "unknown", f"{name} does not report its {', '.join(unreadable) or 'uuid'}")
    for path, level, meaning, remedy in FLAGS:
        if text(path) == "Yes":
            yield Result("memory", level, f"{name} {meaning}", remedy)
    # Aggregate counts last for the GPU's life, and are no reason to drain.
    counts = (
        (each.text or "").strip()
        for each in [*gpu.findall("ecc_errors/volatile/*"), *gpu.findall("ecc_errors/volatile/double_bit/total")]
        if "uncorrectable" in each.tag or each.tag == "total"
    )
    if errors := sum(int(count) for count in counts if count.isdecimal()):
        yield Result("memory", "fail", f"{name} has {errors} uncorrectable memory errors", REBOOT)
    if (action := text("gpu_recovery_action")) not in (*NO_VALUE, "None"):
        level, remedy = ("unknown", "") if action == "Unknown Error" else xids.judge_action(action)
        yield Result("gpus", level, f"{name} asks for the recovery action {action}", remedy)
    if any(re.search("_hw_.*slowdown$", each.tag) and each.text == "Active" for each in gpu.findall("*/*")):
        yield Result("slowdown", "fail", f"{name} is in hardware slowdown", "check its cooling and power")
    current, most = (text(f"pci/pci_gpu_link_info/link_widths/{which}_link_width") for which in ("current", "max"))
    if current != most and current not in NO_VALUE and most not in NO_VALUE:
        level = "fail" if full_width else "warn"
        yield Result("pcie", level, f"{name} has a PCIe width of {current}, not {most}", "reseat it")
    state, status = text("fabric/state"), text("fabric/status")
    summary = text("fabric/health/summary")
    if state in ("Not Started", "In Progress") or (state == "Completed" and status not in (*NO_VALUE, "Success")):
        # After a restart of Fabric Manager, NVLink SHARP does not work until the GPUs are reset.
        yield Result("fabric", "fail", f"{name} is not in the NVLink fabric ({state})", REBOOT_WHEN_IDLE)
    elif summary == "Unhealthy" or text("fabric/health/route_unhealthy") == "True":
        yield Result("fabric", "fail", f"{name} has an unhealthy NVLink fabric", "check its NVSwitches")
    elif summary not in (*NO_VALUE, "Healthy"):
        yield Result("fabric", "warn", f"{name} has the fabric health {summary}")
    elif text("fabric/health/bandwidth") == "Degraded":
        yield Result("fabric", "warn", f"{name} has degraded bandwidth in the NVLink fabric")
