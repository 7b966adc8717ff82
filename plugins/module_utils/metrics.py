"""Metrics for the node exporter's text-file collector."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

from .disk import write_atomically

DIRECTORY = Path("/run/railyard-metrics")
Sample = tuple[str, Mapping[str, str], float]
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})


def render(samples: Iterable[Sample]) -> str:
    def line(name: str, labels: Mapping[str, str], value: float) -> str:
        pairs = ",".join(f'{key}="{text.translate(_ESCAPES)}"' for key, text in labels.items())
        return f"{name}{{{pairs}}} {float(value)!r}\n"

    return "".join(sorted(line(*sample) for sample in samples))


def publish(name: str, samples: Iterable[Sample]) -> None:
    """Replaces the metrics that were last published under `name`."""
    write_atomically(DIRECTORY / f"{name}.prom", render(samples).encode(), 0o644)
