"""Grafana's dashboards. A new panel is a new row."""

from __future__ import annotations

from typing import Any, NamedTuple

SOURCE = {"type": "prometheus", "uid": "railyard"}


class Panel(NamedTuple):
    title: str
    query: str
    legend: str = ""
    unit: str = "short"
    kind: str = "timeseries"


class Board(NamedTuple):
    title: str
    panels: tuple[Panel, ...]
    # The variable by which it is narrowed, and the query for its values.
    variable: tuple[str, str] | None = None


def _gpu_panels(selector: str, legend: str) -> tuple[Panel, ...]:
    return (
        Panel("GPU use", f"DCGM_FI_DEV_GPU_UTIL{{{selector}}}", legend, "percent"),
        Panel("Tensor cores at work", f"DCGM_FI_PROF_PIPE_TENSOR_ACTIVE{{{selector}}}", legend, "percentunit"),
        Panel("GPU memory", f"DCGM_FI_DEV_FB_USED{{{selector}}}", legend, "mbytes"),
        Panel("Power", f"DCGM_FI_DEV_POWER_USAGE{{{selector}}}", legend, "watt"),
        Panel("Temperature", f"DCGM_FI_DEV_GPU_TEMP{{{selector}}}", legend, "celsius"),
        Panel("Clock in MHz", f"DCGM_FI_DEV_SM_CLOCK{{{selector}}}", legend),
    )


def _disks(counter: str) -> str:
    return f"sum by (node) (rate(node_disk_{counter}_total[5m]))"


def _latency(operation: str) -> str:
    return f"{_disks(f'{operation}_time_seconds')} / clamp_min({_disks(f'{operation}s_completed')}, 0.001)"


_NODE, _PORT = 'node="$node"', "{{node}} {{port}}"
_CLUSTER = (
    Panel("GPUs", "sum(slurm_node_gpus)", kind="stat"),
    Panel("GPUs allocated", "sum(slurm_node_allocated_gpus)", kind="stat"),
    Panel("Nodes", "count by (state) (slurm_node_state)", "{{state}}"),
    Panel("Jobs", "sum by (state) (slurm_jobs)", "{{state}}"),
    Panel(
        "GPUs held, by account", 'sum by (account) (slurm_account_gpus{state="running"}) or vector(0)', "{{account}}"
    ),
    Panel("GPU use", "avg(DCGM_FI_DEV_GPU_UTIL)", "mean", "percent"),
    Panel("GPU power", "sum(DCGM_FI_DEV_POWER_USAGE)", "all", "watt"),
    Panel("Hottest nodes", "topk(10, max by (node) (DCGM_FI_DEV_GPU_TEMP))", "{{node}}", "celsius"),
    Panel("Nodes with findings", "sum by (check) (railyard_health_level > bool 0)", "{{check}}"),
)
_ONE_NODE = (
    Panel("Health (0 pass, 1 warn, 2 unknown, 3 fail)", f"railyard_health_level{{{_NODE}}}", "{{check}}"),
    *_gpu_panels(_NODE, "GPU {{gpu}}"),
    Panel("CPU use", f'1 - avg(rate(node_cpu_seconds_total{{{_NODE},mode="idle"}}[5m]))', "all", "percentunit"),
    Panel("Available memory", f"node_memory_MemAvailable_bytes{{{_NODE}}}", "available", "bytes"),
    Panel("Fabric, sent", f"8 * rate(railyard_port_sent_bytes_total{{{_NODE}}}[5m])", "{{port}}", "bps"),
)
_FABRIC = (
    Panel("Ports down", "sum(1 - railyard_port_up)", kind="stat"),
    Panel("Slowest port in Gb/s", "min(railyard_port_gbps)", kind="stat"),
    Panel("Sent, by rail", "8 * sum by (port) (rate(railyard_port_sent_bytes_total[5m]))", "{{port}}", "bps"),
    Panel("Received, by rail", "8 * sum by (port) (rate(railyard_port_received_bytes_total[5m]))", "{{port}}", "bps"),
    Panel("Most errors", "topk(10, increase(railyard_port_errors_total[10m]))", _PORT),
    Panel("Most link losses", "topk(10, increase(railyard_port_downs_total[1h]))", _PORT),
)
_STORAGE = (
    Panel(
        "Fullest file systems",
        "topk(10, max by (mountpoint) (1 - node_filesystem_avail_bytes / (node_filesystem_size_bytes > 0)))",
        "{{mountpoint}}",
        "percentunit",
    ),
    Panel("Latency of shared mounts", "max by (path) (railyard_mount_answer_seconds)", "{{path}}", "s"),
    Panel("Disk IOPS", f"topk(10, {_disks('reads_completed')} + {_disks('writes_completed')})", "{{node}}", "iops"),
    Panel("Disk throughput", f"topk(10, {_disks('read_bytes')} + {_disks('written_bytes')})", "{{node}}", "Bps"),
    Panel("Disk read latency", f"topk(10, {_latency('read')})", "{{node}}", "s"),
    Panel("Disk write latency", f"topk(10, {_latency('write')})", "{{node}}", "s"),
)
BOARDS = {
    "cluster": Board("Cluster", _CLUSTER),
    "node": Board("Node", _ONE_NODE, ("node", "label_values(slurm_node_gpus, node)")),
    "job": Board(
        "Job",
        _gpu_panels('hpc_job="$job"', "{{node}} GPU {{gpu}}"),
        ("job", "label_values(DCGM_FI_DEV_GPU_UTIL, hpc_job)"),
    ),
    "fabric": Board("Fabric", _FABRIC),
    "storage": Board("Storage", _STORAGE),
}


def model(name: str) -> dict[str, Any]:
    board = BOARDS[name]
    panels = [
        {
            "id": index + 1,
            "type": panel.kind,
            "title": panel.title,
            "datasource": SOURCE,
            "gridPos": {"x": index % 2 * 12, "y": index // 2 * 8, "w": 12, "h": 8},
            "fieldConfig": {"defaults": {"unit": panel.unit}, "overrides": []},
            "targets": [{"refId": "A", "expr": panel.query, "legendFormat": panel.legend}],
        }
        for index, panel in enumerate(board.panels)
    ]
    variables = [
        {"type": "query", "name": variable, "datasource": SOURCE, "query": query, "refresh": 2, "sort": 3}
        for variable, query in filter(None, [board.variable])
    ]
    return {
        "uid": f"railyard-{name}",
        "title": board.title,
        "tags": ["railyard"],
        "links": [{"type": "dashboards", "tags": ["railyard"], "keepTime": True}],
        "schemaVersion": 39,
        "time": {"from": "now-6h", "to": "now"},
        "refresh": "1m",
        "templating": {"list": variables},
        "panels": panels,
    }
