"""The lab's Ansible inventory."""

from __future__ import annotations

import shlex

import yaml

from railyard.lab import kubernetes
from railyard.lab.layout import DEMO_USER, SUDO_USER, Layout
from railyard.lab.stand_ins import mirror

HEADER = """\
# Written by `railyard lab up`. Put your own variables in group_vars/all.yml beside this file.
# preflight_sysfs and slurm_config_overrides let a small machine stand for the profile's sockets and cores.
# Enroot, Pyxis and the container toolkit come from a mirror of stand-ins, and are not the real programs.
"""


def render_inventory(
    layout: Layout, addresses: dict[str, str], public_key: str, wish: kubernetes.Wish | None = None
) -> str:
    def hosts(prefix: str) -> dict[str, dict[str, str]]:
        return {host: {"ansible_host": address} for host, address in addresses.items() if host.startswith(prefix)}

    variables = {
        "ansible_user": SUDO_USER,
        "ansible_ssh_private_key_file": str(layout.ssh_key),
        "ansible_ssh_common_args": shlex.join(layout.ssh_options()),
        "ansible_python_interpreter": "/usr/bin/python3",
        "railyard_cluster_name": "lab",
        "slurm_config_overrides": True,
        "users_list": [{"name": DEMO_USER, "ssh_keys": [public_key]}],
        "storage_mounts": [{"path": "/home", "type": "external"}],
        **mirror.variables(layout),
    }
    groups = {
        "slurm_controller": {"hosts": hosts("ctl")},
        "slurm_login": {"hosts": hosts("login")},
        "gpu_nodes": {"hosts": hosts("gpu"), "vars": {"preflight_sysfs": "/opt/railyard-lab/sys"}},
    }
    if wish:
        variables |= kubernetes.variables(layout, wish)
        groups["kubernetes_control_plane"] = {"hosts": hosts("kube")}
        by_number = sorted(hosts("gpu"), key=lambda host: int(host.removeprefix("gpu")))
        groups["kubernetes_nodes"] = {"hosts": {host: {} for host in by_number[len(by_number) - wish.nodes :]}}
    return HEADER + yaml.safe_dump({"all": {"vars": variables, "children": groups}}, sort_keys=False, width=1000)
