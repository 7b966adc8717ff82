"""Planning and rendering for 4,096 nodes against 410. Given a directory, it writes Slurm's files there."""

from __future__ import annotations

import importlib
import resource
import sys
import time
from pathlib import Path

from plugins.module_utils.slurm import config

builders = importlib.import_module("builders")


def plan_and_render(count: int) -> tuple[float, dict[str, str]]:
    hosts = [builders.controller()]
    for number in range(count):
        host = builders.host(f"gpu{number:04}", 10 + number, slurm_switches=[f"rack{number // 32}", "spine"])
        host.connection_address = f"127.1.{number // 250}.{number % 250 + 1}"
        host.status["addresses"] = {host.connection_address: "eno1"}
        hosts.append(host)
    started = time.process_time()
    plan = builders.plan(hosts)
    files = config.render({node["name"]: node for node in plan["nodes"]}, plan["slurm"])
    return time.process_time() - started, files


def main() -> str | None:
    small = min(plan_and_render(410)[0] for _ in range(5))
    large, files = min((plan_and_render(4096) for _ in range(3)), key=lambda run: run[0])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"Planning: 410 nodes {small:.2f} s, 4,096 nodes {large:.2f} s, ratio {large / small:.1f}, {peak:.0f} MiB")
    for name, text in files.items() if sys.argv[1:] else []:
        Path(sys.argv[1], name).write_text(text)
    return None if large / small <= 12 and peak < 950 else "The limits are a ratio of 12 and 1 GB."


if __name__ == "__main__":
    sys.exit(main())
