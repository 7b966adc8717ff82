"""Data-parallel training that resumes from its last checkpoint. Replace the model and the data with your own."""

from __future__ import annotations

import argparse
import hashlib
import io
import os
import pickle
import time
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
from torch import distributed, nn

KEEP = 3
WIDTH = 64


def batch(step: int, rank: int) -> tuple[torch.Tensor, torch.Tensor]:
    """It depends on the step alone, so a resumed run sees the data that an undisturbed one would."""
    inputs = torch.randn(32, WIDTH, generator=torch.Generator().manual_seed(step * 100_000 + rank))
    return inputs, inputs.sin().sum(dim=1, keepdim=True)


def save(directory: Path, state: dict[str, Any]) -> None:
    """A checkpoint gets its name only once it is whole and on the disk."""
    draft = directory / "draft"
    with draft.open("wb") as file:
        torch.save(state, file)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(directory / f"step-{state['step']:012}.pt")
    for old in sorted(directory.glob("step-*.pt"))[:-KEEP]:
        old.unlink()


def load_newest(directory: Path) -> dict[str, Any] | None:
    for path in sorted(directory.glob("step-*.pt"), reverse=True):
        data = path.read_bytes()  # Outside the try: a storage error is no reason to go back in time.
        try:
            return dict(torch.load(io.BytesIO(data), map_location="cpu", weights_only=True))
        except (RuntimeError, EOFError, ValueError, pickle.UnpicklingError) as error:
            print(f"Skipping {path.name}, which is damaged: {error}", flush=True)
            path.replace(path.with_suffix(".damaged"))
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoints", type=Path, required=True, help="a directory on shared storage")
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--checkpoint-seconds", type=float, default=600)
    parser.add_argument("--timeout-seconds", type=float, default=300, help="how long to wait for a silent rank")
    arguments = parser.parse_args()

    on_gpus = torch.cuda.is_available()
    device = torch.device(f"cuda:{os.environ['LOCAL_RANK']}" if on_gpus else "cpu")
    if on_gpus:
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if on_gpus else "gloo", timeout=timedelta(seconds=arguments.timeout_seconds))
    rank = distributed.get_rank()
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(WIDTH, 256), nn.ReLU(), nn.Linear(256, 1)).to(device)
    optimizer = torch.optim.AdamW(model.parameters())

    # One rank chooses, because nodes can disagree for a while about what a shared directory holds.
    chosen: list[dict[str, Any] | None] = [None]
    if rank == 0:
        arguments.checkpoints.mkdir(parents=True, exist_ok=True)
        chosen = [load_newest(arguments.checkpoints)]
    distributed.broadcast_object_list(chosen)
    step = 0
    if state := chosen[0]:
        model.load_state_dict(state["model"])
        optimizer.load_state_dict(state["optimizer"])
        step = state["step"]
    if rank == 0:
        print(f"Starting at step {step} with {distributed.get_world_size()} ranks", flush=True)

    parallel, saved_at = nn.parallel.DistributedDataParallel(model), time.monotonic()
    while step < arguments.steps:
        inputs, targets = (tensor.to(device) for tensor in batch(step, rank))
        loss = nn.functional.mse_loss(parallel(inputs), targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        step += 1
        if rank == 0 and (step == arguments.steps or time.monotonic() - saved_at > arguments.checkpoint_seconds):
            save(
                arguments.checkpoints, {"step": step, "model": model.state_dict(), "optimizer": optimizer.state_dict()}
            )
            saved_at = time.monotonic()
            print(f"Saved step {step}, loss {loss.item():.4f}", flush=True)

    distributed.barrier()
    if rank == 0:
        weights = nn.utils.parameters_to_vector(model.parameters()).tolist()
        print(f"Final weights {hashlib.sha256(repr(weights).encode()).hexdigest()}", flush=True)
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
