"""The same seeded work on every GPU. Sound GPUs of one kind give the same bits, so the majority names a wrong one."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Mapping

from ..programs import Outcome
from . import cells
from .cells import Cell

# Runs on the node. Its arguments, for tests, are the size of the matrices and the devices.
PROGRAM = """
import hashlib, os, sys
os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
try:
    import torch
except ImportError:
    sys.exit()
torch.use_deterministic_algorithms(True)
size = int(sys.argv[1]) if sys.argv[1:] else 8192
devices = sys.argv[2:] or [f"cuda:{number}" for number in range(torch.cuda.device_count())]
# Whole numbers from the CPU, which every kind of host makes alike.
start = torch.randint(-128, 128, (size, size), generator=torch.Generator().manual_seed(1))
for number, device in enumerate(devices):
    digest = hashlib.sha256()
    for precision in (torch.float32, torch.bfloat16):
        weights = values = start.to(device, precision) / 128
        for _ in range(50):
            values = torch.tanh(values @ weights * (4 / size**0.5))
        digest.update(repr(values.view(torch.int16).sum(dim=0, dtype=torch.int64).tolist()).encode())
    model = "CPU" if device == "cpu" else torch.cuda.get_device_name(device)
    print("result", number, digest.hexdigest(), model, "with PyTorch", torch.__version__, flush=True)
"""
_RESULT = re.compile(r"^result (\d+) ([0-9a-f]{64}) (.+)$", re.MULTILINE)


def judge(outcomes: Mapping[str, Outcome], gpus: int) -> dict[str, Cell]:
    results = {node: _RESULT.findall(outcome.stdout) for node, outcome in outcomes.items()}
    by_kind: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for _, digest, kind in (row for rows in results.values() for row in rows):
        by_kind[kind][digest] += 1

    def cell(outcome: Outcome, rows: list[tuple[str, str, str]]) -> Cell:
        if outcome.status:
            return Cell(verdict="fail", detail=f"the work broke: {outcome.complaint[-300:]}")
        if not rows:
            return cells.not_run("accept_python has no PyTorch with CUDA")
        if len(rows) != gpus:
            return Cell(verdict="fail", detail=f"{len(rows)} of {gpus} GPUs gave a result")
        counts = by_kind[rows[0][2]]
        usual, agreeing = counts.most_common(1)[0]
        if agreeing < 2 or 2 * agreeing <= counts.total():
            return Cell(verdict="warn", detail="no majority of GPUs of its kind agrees, so none can be judged")
        if wrong := [number for number, digest, _ in rows if digest != usual]:
            return Cell(verdict="fail", detail=f"GPU {', '.join(wrong)} computes another result than {agreeing} others")
        return Cell(verdict="pass", detail=f"{agreeing} GPUs agree")

    return {node: cell(outcomes[node], rows) for node, rows in results.items()}
