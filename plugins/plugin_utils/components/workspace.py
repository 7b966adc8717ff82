"""What a researcher finds after logging in: tools, modules, SSH to a job's nodes, and a message that says where."""

from __future__ import annotations

from typing import TypedDict

from ...module_utils.host.hosts_file import SSH_CLIENT_CONF
from ...module_utils.host.survey import SSH_HOST_KEY
from ...module_utils.records import OTHER_MODULE_COMMANDS, WORKSPACE_MARK
from ...module_utils.text import HEADER
from ...module_utils.versions.choice import dotted
from ..planning import gpu_stack, job_rules, modulefiles, mounts, slurm_values, ssh_server
from ..planning.component import Component, Package
from ..planning.context import ClusterContext, HostContext
from ..planning.entries import Command, File, as_lines, file_or_absent
from ..planning.shapes import PATH, Shape
from . import cuda, example, nccl, nccl_tests

TOOLS = ("git", "nano", "python3-venv", "tmux")
MESSAGE = "/etc/motd.d/50-railyard"
SSH_CLIENT = ["EnableSSHKeysign yes", "HostbasedAuthentication yes", "HostbasedAcceptedAlgorithms ssh-ed25519"]
# The host's key proves its name, whichever of its addresses the connection comes from.
SSH_SERVER = ["HostbasedAuthentication yes", "HostbasedUsesNameFromPacketOnly yes"]


class Plan(TypedDict):
    packages: list[str]
    files: list[File]
    commands: list[Command]
    # A login node offers the modules of every node, because a job inherits what was loaded there.
    lists_all_modules: bool
    module_files: list[File]


class ClusterPlan(TypedDict):
    module_files: list[File]


def is_wanted(context: HostContext) -> bool:
    host = context.host
    return bool(host.settings["workspace_enabled"]) and (host.runs_jobs or context.inputs.is_login(host))


def plan_host(context: HostContext) -> Plan | None:
    host, is_on = context.host, is_wanted(context)
    if not is_on and WORKSPACE_MARK not in host.stack.get("hooks", []):
        return None
    is_login, has_lmod = is_on and context.inputs.is_login(host), _gets_lmod(context)
    site_modules = _site_modules(context) if has_lmod else None
    search_path = as_lines([path for path in (site_modules, modulefiles.DIRECTORY) if path and has_lmod])
    trusts = trusted_key(context) is not None
    server, reload = ssh_server.drop_in("railyard-workspace", SSH_SERVER if trusts and host.runs_jobs else [])
    files = [
        File(path="/etc/lmod/modulespath", block=search_path),
        file_or_absent(MESSAGE, _message(context, site_modules) if is_login else ""),
        file_or_absent(str(SSH_CLIENT_CONF), HEADER + as_lines(SSH_CLIENT) if trusts else ""),
        server,
    ]
    commands = [Command(run=["railyard-hosts"], unless=["railyard-hosts", "--check"]), reload]
    if key := trusted_key(context):
        # ssh finds the host's key by its public half.
        write = ["sh", "-c", 'echo "$1" >"$0" && chmod 644 "$0"', f"{SSH_HOST_KEY}.pub", key]
        commands.append(Command(run=write, unless=["grep", "-qsF", key, f"{SSH_HOST_KEY}.pub"]))
    if site_modules and is_login:
        # Once, and it may fail: root cannot write to every shared file system.
        create = ["sh", "-c", 'umask 022; mkdir -p "$0" || true', site_modules]
        stamp = f"/var/lib/railyard-workspace/{mounts.unit_name(site_modules)}"
        commands.append(Command(run=create, unless=["test", "-d", site_modules], stamp=stamp))
    if is_on:
        files.insert(0, File(path=WORKSPACE_MARK, content=HEADER))
    else:
        # Last, so that an interrupted run comes back.
        commands.append(Command(run=["rm", WORKSPACE_MARK], unless=["test", "!", "-e", WORKSPACE_MARK]))
    no_modules = [File(path=modulefiles.DIRECTORY, state="absent")]
    return Plan(
        packages=[package.name for package in packages(context)],
        files=files,
        commands=commands,
        lists_all_modules=is_login and has_lmod,
        module_files=modulefiles.files(context.ask(modules)) if has_lmod else no_modules,
    )


def plan_cluster(cluster: ClusterContext) -> ClusterPlan:
    known = {name: home for node in cluster.all_records.values() for name, home in node.get("modules", {}).items()}
    return ClusterPlan(module_files=modulefiles.files(known))


def packages(context: HostContext) -> list[Package]:
    if not is_wanted(context):
        return []
    return [Package(name) for name in (*TOOLS, *(["lmod"] if _gets_lmod(context) else []))]


def trusted_key(context: HostContext) -> str | None:
    """The host key by which the compute nodes let this host's users in."""
    return (
        context.host.status.get("ssh_host_key")
        if is_wanted(context) and context.host.settings["workspace_ssh"]
        else None
    )


def modules(context: HostContext) -> dict[str, str]:
    """What the host has, or has after this run."""
    host, stack = context.host, context.ask(gpu_stack.choose)
    found = {f"cuda/{release}": f"/usr/local/cuda-{release}" for release in host.stack.get("cuda_toolkits", [])}
    if (toolkit := context.ask(cuda.plan_host)) and stack and stack.cuda.toolkit:
        found[f"cuda/{dotted(stack.cuda.toolkit)}"] = toolkit["home"] or modulefiles.SYSTEM
    if context.ask(nccl.package_names) or "libnccl2" in host.stack["packages"]:
        found[modulefiles.NCCL] = modulefiles.SYSTEM
    if context.ask(nccl_tests.plan_host) or any("openmpi" in name for name in host.settings["base_packages"]):
        found[modulefiles.OPEN_MPI] = modulefiles.SYSTEM
    return found


def _gets_lmod(context: HostContext) -> bool:
    """A second `module` command would replace the one that the site's jobs use."""
    return is_wanted(context) and set(OTHER_MODULE_COMMANDS).isdisjoint(context.host.stack.get("hooks", []))


def _site_modules(context: HostContext) -> str | None:
    shared = sorted(context.ask(mounts.decide).shared_writable, key=lambda path: path == "/home")
    return context.host.settings["workspace_site_modules"] or (f"{shared[0]}/modulefiles" if shared else None)


def _message(context: HostContext, site_modules: str | None) -> str:
    inputs, job = context.inputs, context.ask(example.plan_host)
    rows = {
        "Try a GPU": "`srun --gpus=1 nvidia-smi`",
        "The queue": "`sinfo`, `squeue --me`",
        "Why a job ended": "`railyard-job JOB`" if inputs.settings["explain_enabled"] else "",
        "Software": "`module avail`" + (f" (the site's own is in {site_modules})" if site_modules else ""),
        "Shared storage": ", ".join(context.ask(mounts.decide).shared_writable),
        "A job's /tmp": "is its own, and is deleted when it ends" if job_rules.private_tmp_directory(inputs) else "",
        "Example job": job["directory"] if job else "",
    }
    name, own = slurm_values.cluster_name(inputs.settings), context.host.settings["workspace_message"]
    lines = [f"  {label:<17}{text}" for label, text in rows.items() if text]
    return as_lines(
        ["", f"This is the cluster {name}. Heavy work belongs in jobs.", *lines, *([own.strip()] if own else [])]
    )


COMPONENT = Component(
    plan_host=plan_host,
    plan_cluster=plan_cluster,
    packages=packages,
    shapes={"workspace_site_modules": PATH, "workspace_message": Shape(r"[^\x00-\x08\x0b-\x1f]*", "Use plain text.")},
)
