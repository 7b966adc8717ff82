"""The systemd units of a member, and the proxy through which it reaches the API servers."""

from __future__ import annotations

from collections.abc import Mapping

from ....module_utils.kubernetes import places
from ....module_utils.text import HEADER
from ..context import HostContext
from ..entries import File, as_lines

CONTAINERD_CONF, PROXY_CONF = f"{places.CONFIGURATION}/containerd.toml", f"{places.CONFIGURATION}/haproxy.cfg"
KUBELET_CONFS = f"{places.CONFIGURATION}/kubelet.d"
AT_BOOT = ["", "[Install]", "WantedBy=multi-user.target"]
ALWAYS = ["Restart=always", "RestartSec=3"]
BEFORE_PODS = (
    *("remote-fs.target", "nvidia-persistenced.service", "nvidia-fabricmanager.service"),
    *("railyard-gpu-settings.service", "railyard-nccl-conf.service", "railyard-hosts.service"),
)


def containerd(directory: str, in_every_pod: list[str], environment: Mapping[str, str]) -> File:
    service = [
        "Type=notify",
        f"Environment=PATH={directory}:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin",
        *(f'Environment="{name}={value}"' for name, value in environment.items()),
        "ExecStartPre=-/usr/bin/env modprobe -a overlay br_netfilter",
        f"ExecStartPre=/usr/lib/systemd/systemd-sysctl {places.SYSCTL_CONF}",
        " ".join([f"ExecStartPre={places.COMMAND} pod-spec", *in_every_pod]),
        f"ExecStart={directory}/containerd --config {CONTAINERD_CONF}",
        "# Containers outlive a restart.",
        *("KillMode=process", "Delegate=yes", "TasksMax=infinity", "OOMScoreAdjust=-999", "LimitNOFILE=1048576"),
        "# RDMA pins the memory that it transfers.",
        "LimitMEMLOCK=infinity",
    ]
    return _service("containerd", "containerd, for Kubernetes", ["After=network.target"], [*service, *ALWAYS])


def kubelet(context: HostContext, version: str) -> File:
    options = [
        "--config=/var/lib/kubelet/config.yaml",
        f"--config-dir={KUBELET_CONFS}",
        f"--kubeconfig={places.KUBELET_CONF}",
        f"--bootstrap-kubeconfig={places.KUBEADM_HOME}/bootstrap-kubelet.conf",
        f"--hostname-override={context.name}",
        f"--node-ip={context.address}",
    ]
    after = ["network-online.target", "containerd.service", "railyard-api-proxy.service", *BEFORE_PODS]
    unit = ["Wants=network-online.target containerd.service", f"After={' '.join(after)}"]
    unit.append("ConditionPathExists=/var/lib/kubelet/config.yaml")
    service = [f"ExecStart={places.PROGRAMS}/v{version}/kubelet {' '.join(options)}", *ALWAYS]
    # A control plane must come up even when a file server does not.
    if context.host.inventory_name not in context.inputs.control_plane:
        wait = "[ ! -e /etc/railyard/mounts.json ] || exec /usr/local/sbin/railyard-mounts --wait 60"
        service += [f"ExecStartPre=/bin/sh -c '{wait}'", "TimeoutStartSec=180"]
    return _service("kubelet", "The kubelet", unit, service)


def api_proxy(servers: list[str]) -> list[File]:
    lines = [
        *("global", "  maxconn 4000", "  user nobody", "  group nogroup"),
        *("listen api", f"  bind {places.PROXY}", "  mode tcp", "  option httpchk GET /readyz"),
        *("  retries 3", "  option redispatch 1", "  timeout connect 3s", "  timeout client 4h", "  timeout server 4h"),
        # Only the health check skips the certificate. The clients' own TLS passes through untouched.
        "  default-server check check-ssl verify none inter 10s fastinter 1s downinter 1s rise 1 fall 2",
        "  default-server on-marked-down shutdown-sessions",
        *(f"  server {address} {address}:{places.API_PORT}" for address in servers),
    ]
    service = [f"ExecStart=/usr/sbin/haproxy -db -f {PROXY_CONF}", "SuccessExitStatus=143", *ALWAYS]
    return [
        File(path=PROXY_CONF, content=HEADER + as_lines(lines), validate=["haproxy", "-c", "-f"]),
        _service("railyard-api-proxy", "The way to Kubernetes's API servers", ["After=network.target"], service),
    ]


def helper(name: str, purpose: str, verb: str) -> File:
    return _service(
        name, purpose, ["After=railyard-api-proxy.service"], [f"ExecStart={places.COMMAND} {verb}", *ALWAYS]
    )


def certificate_timer() -> list[File]:
    heading, path = (
        f"{HEADER}[Unit]\nDescription=Renew Kubernetes's certificates\n\n",
        f"{places.UNITS}/railyard-certificates",
    )
    # The delay keeps the control-plane hosts from restarting their schedulers together.
    timer = "[Timer]\nOnBootSec=5min\nOnCalendar=daily\nRandomizedDelaySec=1h\n\n[Install]\nWantedBy=timers.target\n"
    return [
        File(path=f"{path}.service", content=f"{heading}[Service]\nType=oneshot\nExecStart={places.COMMAND} renew\n"),
        File(path=f"{path}.timer", content=heading + timer),
    ]


def _service(name: str, purpose: str, unit: list[str], service: list[str]) -> File:
    lines = ["[Unit]", f"Description={purpose}", *unit, "StartLimitIntervalSec=0", "", "[Service]", *service, *AT_BOOT]
    return File(path=f"{places.UNITS}/{name}.service", content=HEADER + as_lines(lines))
