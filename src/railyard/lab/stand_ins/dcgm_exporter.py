#!/usr/bin/python3
"""A stand-in for dcgm-exporter, over the lab's simulated GPUs. It serves only what its counters file names."""

from __future__ import annotations

import argparse
import csv
import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

# The fields that it knows, with the values of an idle GPU.
IDLE = {"DEV_GPU_TEMP": 31, "DEV_MEMORY_TEMP": 38, "DEV_POWER_USAGE": 70, "DEV_SM_CLOCK": 345, "DEV_FB_FREE": 81000}
IDLE |= dict.fromkeys(("DEV_GPU_UTIL", "DEV_FB_USED", "DEV_XID_ERRORS", "DEV_PCIE_REPLAY_COUNTER"), 0)
IDLE |= dict.fromkeys(("DEV_ECC_SBE_VOL_TOTAL", "DEV_ECC_DBE_VOL_TOTAL", "PROF_SM_ACTIVE"), 0)
IDLE |= {"PROF_PIPE_TENSOR_ACTIVE": 0}


def samples(fields: list[tuple[str, str, int]], jobs: Path) -> str:
    lines = []
    for name, kind, value in fields:
        lines.append(f"# TYPE {name} {kind}\n")
        for index, gpu in enumerate(json.loads(Path("/opt/railyard-lab/gpus.json").read_text())):
            mapped = (jobs / str(index)).read_text().split() if (jobs / str(index)).exists() else []
            for job in [f',hpc_job="{job}"' for job in mapped] or [""]:
                lines.append(f'{name}{{gpu="{index}",UUID="{gpu["uuid"]}"{job}}} {value}\n')
    return "".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-a", default=":9400")
    parser.add_argument("-f", type=Path, required=True)
    parser.add_argument("-c", type=int)
    parser.add_argument("-r")
    parser.add_argument("--hpc-job-mapping-dir", type=Path, default="/nonexistent")
    options = parser.parse_args()
    rows = csv.reader(options.f.read_text().splitlines(), skipinitialspace=True)
    fields = [(name, kind, IDLE[name.removeprefix("DCGM_FI_")]) for name, kind, _ in rows]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.send_header("Content-Type", "text/plain; version=0.0.4")
            self.end_headers()
            self.wfile.write(samples(fields, options.hpc_job_mapping_dir).encode())

    address, _, port = options.a.rpartition(":")
    HTTPServer((address, int(port)), Handler).serve_forever()


if __name__ == "__main__":
    main()
