"""Takes the old scheduler off a host whose groups now name the other."""

from __future__ import annotations

from typing import TypedDict

from ...module_utils.containers import hooks
from ...module_utils.host.packages import APT_GET, APT_SECONDS
from ...module_utils.host.script_trials import SCRIPTS
from ...module_utils.kubernetes import places
from ...module_utils.records import KUBERNETES_NODES, SLURMD_DROP_IN
from ...module_utils.slurm import versions
from ...module_utils.slurm.config import SCRIPT_RUNNERS
from ..planning.component import Component
from ..planning.context import HostContext
from ..planning.entries import Command, File, Service
from ..planning.kubernetes import membership

# They choose their scheduler when they start. Their roles start them again.
AGENTS = ("railyard-health", "railyard-repair-node", "railyard-recorder")
PAM_BLOCK = File(path="/etc/pam.d/sshd", block="")
SLURMS_DIRECTORIES = ("/run/slurm", "/etc/munge", hooks.PLUGSTACK, "/etc/systemd/system/sackd.service.d")
SYSTEMD_IN_PAM = "/usr/share/pam-configs/systemd"


class Plan(TypedDict):
    # None when it may go on at once.
    node_name: str | None
    # While the host is idle: these stop, and the command runs.
    stopped: list[Service]
    gated_commands: list[Command]
    # Afterwards. The last command removes what marks the host as the old scheduler's.
    files: list[File]
    commands: list[Command]


def plan_host(context: HostContext) -> Plan | None:
    host, inputs = context.host, context.inputs
    plan = Plan(node_name=None, stopped=[], gated_commands=[], files=[], commands=[])
    if host.leaves == "Slurm":
        _leave_slurm(context, plan)
    elif host.leaves and _may_leave_kubernetes(context):
        plan["node_name"], plan["stopped"] = context.name, _stopped(*AGENTS)
        plan["gated_commands"] = [leave_kubernetes()]
        plan["files"] = [PAM_BLOCK] if host.runs_pods else []
    if membership.status(host)["has_access"] and not inputs.control_plane:
        plan["files"].append(File(path=str(places.ACCESS), state="absent"))
    return plan if plan["stopped"] or plan["files"] else None


def leave_kubernetes() -> Command:
    return Command(run=[places.COMMAND, "leave"], unless=["test", "!", "-e", str(places.MEMBER)], timeout=1800)


def _may_leave_kubernetes(context: HostContext) -> bool:
    """The control plane goes last, because the nodes ask it whether they are idle."""
    others = [name for name, node in context.inputs.stored_nodes.items() if KUBERNETES_NODES in node["groups"]]
    if membership.status(context.host)["api_version"] and set(others) - {context.name}:
        context.warn("It stays in Kubernetes's control plane until the nodes have left", "Run site.yml again then.")
        return False
    return True


def _leave_slurm(context: HostContext, plan: Plan) -> None:
    host = context.host
    keeps_slurm = context.inputs.is_login(host) or "slurm_controller" in host.groups
    of_node = versions.packages(["compute"], host.status["slurm_is_schedmd"], "debian")
    unwanted = [name for name in of_node if name.endswith(("slurmd", "adopt"))]
    paths = [f"{SCRIPT_RUNNERS}/{kind}.d" for kind in ("prolog", "epilog")]
    paths += [f"{SCRIPTS}/prolog", f"{SCRIPTS}/epilog", "/var/lib/slurm/slurmd"]
    if not keeps_slurm:
        unwanted = [name for name in host.stack["packages"] if name.startswith(("slurm", "libpam-slurm", "munge"))]
        paths += SLURMS_DIRECTORIES
    plan["node_name"], plan["stopped"] = context.name, _stopped(*AGENTS, "slurmd", *([] if keeps_slurm else ["munge"]))
    plan["files"] = [PAM_BLOCK, *(File(path=path, state="absent") for path in paths)]
    without_questions = ["env", "DEBIAN_FRONTEND=noninteractive"]
    is_in_pam = f'[ ! -e {SYSTEMD_IN_PAM} ] || grep -q "^[^#]*pam_systemd" /etc/pam.d/common-session'
    is_gone, units = ["test", "!", "-e", SLURMD_DROP_IN], SLURMD_DROP_IN.rpartition("/")[0]
    plan["commands"] = [
        Command(run=[*without_questions, "pam-auth-update", "--enable", "systemd"], unless=["sh", "-c", is_in_pam]),
        Command(run=[*without_questions, *APT_GET, "purge", *unwanted], unless=is_gone, timeout=APT_SECONDS),
        Command(run=["rm", "-r", units], unless=is_gone),
    ]


def _stopped(*names: str) -> list[Service]:
    return [Service(name=name, state="stopped") for name in names]


COMPONENT = Component(plan_host=plan_host, idle_results=("handover_left",))
