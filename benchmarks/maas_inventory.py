"""How the MAAS inventory scales, through ansible-inventory against the stand-in. Run it with `make bench`."""

from __future__ import annotations

import importlib
import sys
import tempfile
import time
from pathlib import Path

SIZES = (500, 5000)
MAX_RATIO = 12


def measure(size: int) -> tuple[float, int]:
    """Returns the seconds of an uncached run, and the requests of a cached one."""
    driving, loopback, stand_in = map(importlib.import_module, ("driving", "loopback", "maas_stand_in"))
    with loopback.serving(stand_in.Maas()) as maas, tempfile.TemporaryDirectory() as directory:
        for number in range(size):
            maas.add(f"gpu{number}", 6, tag_names=["railyard-gpu"])
        cache = {"cache": True, "cache_plugin": "ansible.builtin.jsonfile", "cache_connection": directory}
        source = driving.source(Path(directory), "maas", **maas.options, **cache)
        started = time.monotonic()
        groups, _ = driving.inventory(source)
        seconds = time.monotonic() - started
        maas.requests.clear()
        if len(groups["gpu_nodes"]) != size or driving.inventory(source)[0] != groups:
            sys.exit("The inventory is incomplete.")
        return seconds, len(maas.requests)


def main() -> bool:
    (small, small_requests), (large, large_requests) = map(measure, SIZES)
    requests = small_requests + large_requests
    print(f"MAAS inventory: {SIZES[1]} machines cost {large / small:.1f} times {SIZES[0]} (at most {MAX_RATIO}).")
    print(f"That is {large:.1f} s and {small:.1f} s. Cached runs made {requests} requests.")
    return large / small > MAX_RATIO or requests > 0


if __name__ == "__main__":
    sys.exit(main())
