"""Verdicts on what nvidia-smi says."""

from __future__ import annotations

import re
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ..programs import Outcome
from .verdicts import REBOOT, REPAIR, Result

CHECKS = ("driver", "gpus", "memory", "slowdown", "pcie", "fabric")
# A path below <gpu> whose text is Yes, with its level, meaning and remedy.
FLAGS = (
    ("remapped_rows/remapped_row_failure", "fail", "failed to remap a row", REPAIR),
    ("ecc_errors/aggregate/sram_threshold_exceeded", "fail", "has too many SRAM errors", REPAIR),
    ("ecc_errors/unrepairable_memory", "fail", "has memory that cannot be repaired", REPAIR),
    ("gpu_reset_status/reset_required", "fail", "needs a reset", REBOOT),
    ("remapped_rows/remapped_row_pending", "warn", "has a row to remap", "reboot when idle"),
    ("retired_pages/pending_retirement", "warn", "has a page to retire", "reboot when idle"),
    ("ecc_errors/channel_repair_pending", "warn", "has a channel to repair", "reboot when idle"),
    ("ecc_errors/tpc_repair_pending", "warn", "has a TPC to repair", "reboot when idle"),
)
NO_VALUE = ("", "N/A", "[N/A]")


def judge_run(outcome: Outcome, full_width: bool) -> tuple[list[Result], int]:
    """For a run of `nvidia-smi -q -x`. A tool that breaks says nothing about the hardware."""
    if not outcome.status:
        return judge_xml(outcome.stdout, full_width)
    said = outcome.stdout + outcome.stderr
    if "version mismatch" in said:
        result = Result("driver", "fail", "the driver's module and libraries differ", REBOOT)
    elif lost := re.search(r"handle for GPU\s?(\S+)|GPU is lost|fallen off the bus", said):
        result = Result("gpus", "fail", f"GPU {(lost[1] or '').rstrip(':')} is lost", REBOOT)
    else:
        result = Result("driver", "unknown", f"nvidia-smi failed ({outcome.complaint[-200:]})", "repair the tool")
    return [result], 0


def judge_xml(xml: str, full_width: bool = False) -> tuple[list[Result], int]:
    """Also returns the count of GPUs. `full_width` is for a board whose GPUs are known to have all their lanes."""
    gpus, is_whole, announced = _read(xml)
    results = [result for gpu in gpus for result in _judge_gpu(gpu, full_width)]
    if not (gpus and is_whole):
        return [*results, Result("driver", "unknown", "this is not the whole output of nvidia-smi -q -x")], len(gpus)
    if announced != str(len(gpus)):
        return [*results, Result("gpus", "unknown", f"it announces {announced} GPUs and lists {len(gpus)}")], len(gpus)
    return results + [Result(check, "pass") for check in CHECKS], len(gpus)


def judge_links(outcome: Outcome, expected: int) -> list[Result]:
    """For a run of `nvidia-smi nvlink -s`."""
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


def _read(xml: str) -> tuple[list[Element], bool, str]:
    """A file that is cut off still gives the GPUs before the cut."""
    parser: ElementTree.XMLPullParser[Element] = ElementTree.XMLPullParser(["end"])
    ended: list[Element] = []
    start = max(xml.find("<nvidia_smi_log"), 0)
    try:
        parser.feed(xml[start:])
        for *_, element in parser.read_events():
            if isinstance(element, Element) and element.tag in ("gpu", "attached_gpus", "nvidia_smi_log"):
                ended.append(element)
    except ElementTree.ParseError:
        pass
    announced = next(((each.text or "").strip() for each in ended if each.tag == "attached_gpus"), "no")
    gpus = [each for each in ended if each.tag == "gpu" and "id" in each.attrib]
    return gpus, any(each.tag == "nvidia_smi_log" for each in ended), announced


def _judge_gpu(gpu: Element, full_width: bool) -> Iterator[Result]:
    def text(path: str) -> str:
        return (gpu.findtext(path) or "").strip()

    name = "GPU " + re.sub(r"^0000(?=\w{4}:)", "", gpu.attrib["id"].lower())
    if any(part.strip() == "GPU is lost" for part in gpu.itertext()):
        yield Result("gpus", "fail", f"{name} is lost", REBOOT)
        return
    if any(part.strip() in ("Unknown Error", "GPU requires reset") for part in gpu.itertext()) and not text("uuid"):
        yield Result("gpus", "unknown", f"{name} does not answer queries")
    for path, level, meaning, remedy in FLAGS:
        if text(path) == "Yes":
            yield Result("memory", level, f"{name} {meaning}", remedy)
    # Aggregate counts last for the GPU's life, and are no reason to drain.
    counts = (
        (each.text or "").strip()
        for each in [*gpu.findall("ecc_errors/volatile/*"), *gpu.findall("ecc_errors/volatile/double_bit/total")]
        if "uncorrectable" in each.tag or each.tag == "total"
    )
    if errors := sum(int(count) for count in counts if count.isdigit()):
        yield Result("memory", "fail", f"{name} has {errors} uncorrectable memory errors", REBOOT)
    if (action := text("gpu_recovery_action")) not in (*NO_VALUE, "None"):
        yield Result("gpus", "fail", f"{name} asks for the recovery action {action}", REBOOT)
    if any(re.search("_hw_.*slowdown$", each.tag) and each.text == "Active" for each in gpu.findall("*/*")):
        yield Result("slowdown", "fail", f"{name} is in hardware slowdown", "check its cooling and power")
    current, most = (text(f"pci/pci_gpu_link_info/link_widths/{which}_link_width") for which in ("current", "max"))
    if current != most and current not in NO_VALUE and most not in NO_VALUE:
        level = "fail" if full_width else "warn"
        yield Result("pcie", level, f"{name} has a PCIe width of {current}, not {most}", "reseat it")
    state, status = text("fabric/state"), text("fabric/status")
    if state in ("Not Started", "In Progress") or (state == "Completed" and status not in (*NO_VALUE, "Success")):
        yield Result("fabric", "fail", f"{name} is not in the NVLink fabric ({state})", "restart Fabric Manager")
    elif text("fabric/health/summary") not in (*NO_VALUE, "Healthy"):
        yield Result("fabric", "warn", f"{name} has the fabric health {text('fabric/health/summary')}")
