"""The parts of the monitoring that Railyard has set up on a host, and how each is turned off."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from ..module import Changes
from .systemd import Unit, reload_definitions

UNITS = "etc/systemd/system"
HOOKS = "usr/local/libexec/railyard"


class Part(NamedTuple):
    """The units to stop or restart, and the files to remove, to turn one part off.

    `mark` is a file that only Railyard writes, and shows that the part is set up. It is removed last, so that the next
    run finishes what an interrupted one began.
    """

    mark: str
    stop: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()
    restart: tuple[str, ...] = ()


PARTS = {
    "dcgm_exporter": Part(
        mark=f"{UNITS}/nvidia-dcgm-exporter.service.d/railyard.conf",
        stop=("nvidia-dcgm-exporter",),
        remove=(
            f"{HOOKS}/prolog.d/job-labels",
            f"{HOOKS}/epilog.d/job-labels",
            "etc/railyard/dcgm-counters.csv",
            "run/railyard-gpu-jobs/*",
        ),
    ),
    "slurm_metrics": Part(
        mark=f"{UNITS}/railyard-slurm-metrics.service",
        stop=("railyard-slurm-metrics",),
        remove=("usr/local/sbin/railyard-slurm-metrics", "run/railyard-metrics/slurm.prom"),
    ),
    "node_exporter": Part(
        mark=f"{UNITS}/prometheus-node-exporter.service.d/railyard.conf",
        stop=("prometheus-node-exporter",),
        remove=("etc/tmpfiles.d/railyard-metrics.conf",),
    ),
    "grafana": Part(
        mark="etc/grafana/provisioning/datasources/railyard.yaml",
        stop=("grafana-server",),
        remove=("etc/grafana/provisioning/dashboards/railyard.yaml",),
    ),
    "grafana_repository": Part(mark="etc/apt/sources.list.d/railyard-grafana.sources"),
    "prometheus": Part(
        mark="etc/prometheus/railyard.rules",
        stop=("prometheus-alertmanager", "railyard-alertmanager-guard", "prometheus"),
        remove=(
            # It holds the receivers' secrets.
            "etc/prometheus/alertmanager.yml",
            "etc/prometheus/railyard-targets/*.json",
            "etc/railyard/alertmanager-guard.nft",
            f"{UNITS}/prometheus-alertmanager.service.d/railyard.conf",
            f"{HOOKS}/alertmanager",
            f"{UNITS}/railyard-alertmanager-guard.service",
        ),
    ),
    # rsyslog keeps running: many systems come with it, and write their own logs through it.
    "logs": Part(
        mark="etc/systemd/journald.conf.d/railyard.conf",
        remove=("etc/rsyslog.d/10-railyard.conf",),
        restart=("rsyslog",),
    ),
    "log_rotation": Part(mark="etc/logrotate.d/railyard"),
}


def present(root: Path = Path("/")) -> list[str]:
    """Returns the names of the parts that Railyard has set up on this host."""
    return [name for name, part in PARTS.items() if (root / part.mark).exists()]


def turn_off(names: list[str], changes: Changes, check_mode: bool, root: Path = Path("/")) -> None:
    """Turns the named parts off, if Railyard set them up. Their packages and data stay."""
    parts = [PARTS[name] for name in present(root) if name in names]

    def control(unit: Unit, verb: str) -> None:
        changes.note(f"{verb} {unit.name}")
        if not check_mode:
            unit.control(verb)

    def remove(pattern: str) -> None:
        for path in sorted(root.glob(pattern)):
            changes.note(f"remove {path}")
            if not check_mode:
                path.unlink()

    for part in parts:
        for unit in map(Unit, part.stop):
            # An inactive unit is stopped too, because it may be waiting to restart.
            if unit.exists:
                control(unit, "stop")
            if unit.enabled:
                control(unit, "disable")
        for pattern in part.remove:
            remove(pattern)
        for unit in map(Unit, part.restart):
            if unit.active:
                control(unit, "restart")
        remove(part.mark)
    if parts and not check_mode:
        reload_definitions()
