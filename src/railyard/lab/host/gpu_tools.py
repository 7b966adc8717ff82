#!/usr/bin/python3 -S
"""The lab's simulated all_reduce_perf, ib_write_bw and dcgmi. They measure nothing, and say so."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

# Each host's faults, as all hosts see them.
FABRIC = Path("/opt/railyard-fabric")
NODE_BUSBW, FABRIC_BUSBW, RAIL_GBPS, SLOW_SHARE = 478.0, 372.0, 392.0, 0.4


def step_nodes() -> list[str]:
    if "SLURM_STEP_NODELIST" not in os.environ:
        return [os.uname().nodename]
    expand = ["scontrol", "show", "hostnames", os.environ["SLURM_STEP_NODELIST"]]
    return subprocess.run(expand, capture_output=True, text=True, check=True).stdout.split()


def share(nodes: list[str], *kinds: str) -> float:
    """Returns the share of the normal speed that is left, which is less than 1 if any node has one of these faults."""
    return SLOW_SHARE if any((FABRIC / node / kind).exists() for node in nodes for kind in kinds) else 1.0


def size_of(text: str) -> int:
    """Converts a size such as 8G to bytes."""
    units = {"K": 2**10, "M": 2**20, "G": 2**30}
    return int(text[:-1]) * units[text[-1]] if text[-1] in units else int(text)


def all_reduce_perf(parser: argparse.ArgumentParser) -> None:
    for option in "-b", "-e", "-f", "-g":
        parser.add_argument(option, type=size_of, required=True)
    options = parser.parse_args()
    if os.environ.get("SLURM_PROCID", "0") != "0":
        return
    nodes, ranks = step_nodes(), int(os.environ.get("SLURM_NTASKS", "1")) * options.g
    peak = FABRIC_BUSBW * share(nodes, "slow-gpu", "slow-link") if nodes[1:] else NODE_BUSBW * share(nodes, "slow-gpu")
    print("# Simulated by Railyard's lab")
    for rank in range(ranks):
        print(f"#  Rank {rank:2} Group  0 Pid 1 on {nodes[rank * len(nodes) // ranks]} device 0")
    print("#  size  count  type  redop  root" + "  time  algbw  busbw  #wrong" * 2)
    size, figures = options.b, []
    while size <= options.e:
        figures.append(peak * size / (size + 2**24))
        algbw = figures[-1] * ranks / max(1, 2 * (ranks - 1))
        print(f"{size} {size // 4} float sum -1" + f" {size / algbw / 1e3:.1f} {algbw:.2f} {figures[-1]:.2f} 0" * 2)
        size *= max(2, options.f)
    print(f"# Out of bounds values : 0 OK\n# Avg bus bandwidth    : {sum(figures) / len(figures):.3f}")


def ib_write_bw(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-d", required=True, choices=os.listdir("/sys/class/infiniband"))
    for option in "-p", "-s", "-D":
        parser.add_argument(option, type=int, required=True)
    for option in "-F", "--report_gbits":
        parser.add_argument(option, action="store_true")
    parser.add_argument("server", nargs="?")
    options = parser.parse_args()
    rate = RAIL_GBPS * (share(step_nodes(), "slow-link") if options.server and options.d == "mlx5_0" else 1)
    print(" Simulated by Railyard's lab\n #bytes  #iterations  BW peak[Gb/sec]  BW average[Gb/sec]  MsgRate[Mpps]")
    print(f" {options.s}  1000  0.00  {rate:.2f}  {rate * 125 / options.s:.6f}")


def dcgmi(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("verb", choices=["diag"])
    parser.add_argument("-r", choices=[*"1234", "diagnostic"], required=True)
    parser.add_argument("-p")
    parser.add_argument("-j", action="store_true", required=True)
    parser.parse_args()
    status = "Fail" if Path("/opt/railyard-lab/faults/ecc").exists() else "Pass"
    tests = [{"name": "memory", "results": [{"entity_id": 0, "status": status}]}]
    print(json.dumps({"DCGM Diagnostic": {"test_categories": [{"category": "Simulated", "tests": tests}]}}))


TOOLS = {tool.__name__: tool for tool in (all_reduce_perf, ib_write_bw, dcgmi)}

if __name__ == "__main__":
    TOOLS[Path(sys.argv[0]).name](argparse.ArgumentParser(description=__doc__))
