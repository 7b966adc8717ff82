"""The repair service on the first controller, and its part on each GPU node."""

from __future__ import annotations

import ssl
from typing import TypedDict

from ...module_utils.errors import Finding
from ...module_utils.records import REPAIR_UNITS
from ...module_utils.repair import settings as service_settings
from ...module_utils.repair.settings import FORMAT, TARGETS, Bmc, Target
from ...module_utils.slurm import syntax
from ...module_utils.text import clean
from ..planning.component import Component
from ..planning.context import ClusterContext, HostContext
from ..planning.entries import File, Service
from ..planning.inputs import Settings
from ..planning.shapes import Shape
from . import health

CONTROLLER_UNIT, NODE_UNIT = REPAIR_UNITS
SSH_PORT, SLURMD_PORT, KUBELET_PORT = 22, 6818, 10250
IPMI_ADDRESS = Shape(r"[A-Za-z0-9][\w.-]*(:\d{1,5})?", "Write a host name or an IPv4 address, perhaps with a port.")
WEB_ADDRESS = Shape(r"https?://[A-Za-z0-9][\w.-]*(:\d{1,5})?(/[\w/.-]*)?", "Write a URL such as https://10.3.0.7.")
NEEDED = {"ipmi": ("address", "user"), "redfish": ("address", "user"), "maas": ("address", "system")}


class Plan(TypedDict):
    # None on a host that is not repaired. The role adds the password.
    target: Target | None
    target_path: str
    # What it has and should no longer have.
    stopped: list[Service]
    removed: list[File]
    opens_spares: bool


class ClusterPlan(TypedDict):
    controller: str
    settings: service_settings.Settings
    packages: list[str]
    # The settings of nodes that are no longer repaired.
    unwanted_files: list[File]


def plan_host(context: HostContext) -> Plan | None:
    host, is_enabled = context.host, context.inputs.settings["repair_enabled"]
    is_watched = host.is_gpu_node and context.ask(health.plan_host)["runs_agent"] and host.settings["health_drain"]
    target = _target(context) if is_enabled and is_watched else None
    runs_service = is_enabled and host.inventory_name == context.inputs.controller
    present = host.stack.get("hooks", [])
    plan = Plan(target=target, target_path=f"{TARGETS}/{context.name}.json", stopped=[], removed=[], opens_spares=False)
    # A node that waits for its driver keeps what it has.
    if NODE_UNIT in present and not target and (not is_enabled or _is_decided(context)):
        plan["stopped"].append(Service(name="railyard-repair-node", state="stopped"))
        plan["removed"] += _absent("/usr/local/sbin/railyard-repair-node", NODE_UNIT)
    if CONTROLLER_UNIT in present and not runs_service:
        plan["stopped"].append(Service(name="railyard-repair", state="stopped"))
        plan["removed"] += _absent(str(TARGETS), str(service_settings.SETTINGS), "/run/railyard-metrics/repair.prom")
        plan["removed"] += _absent("/usr/local/sbin/railyard-repair", CONTROLLER_UNIT)
        plan["opens_spares"] = not is_enabled
    return plan if is_enabled or plan["stopped"] else None


def plan_cluster(cluster: ClusterContext) -> ClusterPlan | None:
    values = cluster.inputs.settings
    if not (values["repair_enabled"] and cluster.inputs.controller):
        return None
    plans = [(context, plan) for context in cluster.hosts.values() if (plan := context.ask(plan_host))]
    bmcs = [plan["target"]["bmc"] for _, plan in plans if plan["target"]]
    unwanted = [plan["target_path"] for context, plan in plans if not plan["target"] and _is_decided(context)]
    return ClusterPlan(
        controller=cluster.inputs.controller,
        settings=service_settings.Settings(
            format=FORMAT,
            dry_run=values["repair_dry_run"],
            max_nodes=str(values["repair_max_nodes"]),
            max_per_week=values["repair_max_per_week"],
            max_requeues=values["repair_max_requeues"],
            many_nodes=values["repair_many_nodes"],
            spare_nodes=values["repair_spare_nodes"],
            boot_seconds=values["repair_boot_seconds"],
            page_command=values["repair_page_command"],
        ),
        packages=["ipmitool"] if any(bmc and bmc["type"] == "ipmi" for bmc in bmcs) else [],
        unwanted_files=_absent(*unwanted),
    )


def check_bmc(settings: Settings) -> list[Finding]:
    if not (kind := settings["repair_bmc_type"]):
        return []
    problems = [
        Finding("", f"repair_bmc_type is {kind}, which needs repair_bmc_{key}", "Set it.")
        for key in NEEDED.get(kind, ())
        if not settings[f"repair_bmc_{key}"]
    ]
    shape, address = IPMI_ADDRESS if kind == "ipmi" else WEB_ADDRESS, settings["repair_bmc_address"]
    if address and not shape.fits(address):
        problems.append(Finding("", f"repair_bmc_address is no address for {kind}", shape.fix))
    if certificate := settings["repair_bmc_certificate"]:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=clean(certificate))
        except (ssl.SSLError, ValueError, TypeError):
            problems.append(Finding("", "repair_bmc_certificate holds no certificate", "Give its text in PEM."))
    return problems


def _target(context: HostContext) -> Target:
    host, settings = context.host, context.host.settings
    steps, bmc = list(settings["repair_steps"]), None
    if settings["repair_bmc_type"]:
        bmc = Bmc(
            type=settings["repair_bmc_type"],
            address=settings["repair_bmc_address"],
            user=settings["repair_bmc_user"] or "",
            system=settings["repair_bmc_system"] or "",
            cipher_suite=settings["repair_bmc_cipher_suite"],
            certificate=clean(settings["repair_bmc_certificate"] or ""),
        )
    elif "power-cycle" in steps:
        steps.remove("power-cycle")
    if set(health.NEVER_REBOOTED).intersection(host.groups) or not settings["reboot_allowed"]:
        steps = [step for step in steps if step == "reset"]
    slurmd_port = syntax.get(context.inputs.settings["slurm_conf"], "SlurmdPort")
    own_port = int(slurmd_port) if slurmd_port.isdecimal() else SLURMD_PORT
    ports = [KUBELET_PORT if host.runs_pods else own_port, SSH_PORT]
    return Target(format=FORMAT, address=context.address, ports=ports, steps=steps, bmc=bmc, password=None)


def _is_decided(context: HostContext) -> bool:
    agent = context.ask(health.plan_host)
    return agent["runs_agent"] or agent["stops_agent"]


def _absent(*paths: str) -> list[File]:
    return [File(path=path, state="absent") for path in paths]


COMPONENT = Component(
    plan_host=plan_host,
    plan_cluster=plan_cluster,
    cluster_wide=(
        *("repair_enabled", "repair_dry_run", "repair_max_nodes", "repair_max_per_week", "repair_max_requeues"),
        *("repair_many_nodes", "repair_spare_nodes", "repair_boot_seconds", "repair_page_command"),
    ),
    check_values=check_bmc,
    shapes={
        "repair_max_nodes": health.BUDGET,
        "repair_bmc_user": Shape(r"[ -9;-~]+", "It cannot have a colon or a line break."),
        "repair_bmc_system": Shape(r"[\w.-]+", "Use letters, digits, dots and hyphens."),
    },
    ranges={
        "repair_max_per_week": (0, 1000),
        "repair_max_requeues": (0, 1000),
        "repair_many_nodes": (2, 100_000),
        "repair_spare_nodes": (0, 100_000),
        "repair_bmc_cipher_suite": (1, 17),
        "repair_boot_seconds": (60, 86400),
    },
)
