"""Whether a host can take the packages that it still lacks: what to ask apt, and what follows from the answer."""

from __future__ import annotations

from fnmatch import fnmatchcase
from typing import Any

from ...module_utils.errors import Finding, Refusal, some_of
from ...module_utils.records import AptQuestion
from . import apt_settings, containers, gpu_stack, host_plan, rdma, repositories, storage
from .inputs import Host, Inputs

# Download and install together, for packages whose repository apt does not have yet.
# These are estimates, on the safe side.
ESTIMATED_MIB = {
    "cuda-toolkit-*": 10240,
    "nvidia-cuda-toolkit": 7168,
    "datacenter-gpu-manager-4-cuda*": 6144,
    "doca-ofed": 2048,
}
DRIVER_MIB = 2048


def question(host: Host, inputs: Inputs) -> AptQuestion | None:
    """None for a host that lacks nothing. Packages of a repository that the run has yet to add are left out."""
    settings = host.settings
    if not settings["preflight_check_installs"] or not host.status["addresses"]:
        return None
    try:
        rdma_plan = rdma.plan_rdma(host, inputs)
        has_gpus = "gpu_nodes" in host.groups and host.machine["gpus"]
        stack = gpu_stack.plan_stack(host, rdma_plan)[0] if has_gpus else None
        address = next(iter(host.status["addresses"]))
        storage_plan = storage.plan_storage(host, address, inputs, address)
    except Refusal:
        return None  # The planner reports it.
    names = [*settings["base_packages"], *storage_plan["packages"], *containers.docker_packages(host)]
    names += filter(None, [host_plan.time_daemon(host)])
    names += (name for name in rdma_plan["packages"] if name != "doca-ofed")
    if storage_plan["exported"]:
        names.append("nfs-kernel-server")
    if storage_plan["lustre"] and _can_ask(host, settings["lustre_repository"]):
        names += storage_plan["lustre"]["packages"]
    duties = host_plan.duties(host, inputs, host.runs_jobs)
    if duties and _can_ask(host, settings["slurm_repository"]):
        names += ["munge", *host_plan.slurm_packages(host, duties)]
    if "controller" in duties:
        names.append("mariadb-server")
    anywhere, from_components = _of_stack(host, stack) if stack else ([], [])
    names, from_components = _lacking(host, names + anywhere), _lacking(host, from_components)
    if not (names or from_components):
        return None
    return AptQuestion(
        packages=names,
        from_components=from_components,
        components=stack["components"] if stack else [],
        proxy=apt_settings.proxy(host),
        pin=apt_settings.archive_pin(host),
    )


def check(host: Host, rdma_plan: dict[str, Any], stack: dict[str, Any] | None) -> list[Finding]:
    """Returns the warnings, or raises Refusal."""
    if not host.settings["preflight_check_installs"]:
        return []
    answer = host.stack.get("apt_answer")
    if answer and answer["problem"]:
        if answer["pin_files"]:
            fix = f"Correct the pin in {some_of(answer['pin_files'])}, or list those packages in base_unpinned_packages"
        else:
            fix = "Correct its apt sources, or the variable that names the package"
        raise Refusal(f"apt cannot install what it needs: {answer['problem']}. {fix}.")
    _check_space(host, rdma_plan, stack)
    if answer and answer["unknown"]:
        cause = f"apt could not tell whether its packages can be installed: {answer['unknown']}"
        return [Finding(host.inventory_name, cause, "If an install fails there, try `apt-get update` on it.")]
    return []


def _check_space(host: Host, rdma_plan: dict[str, Any], stack: dict[str, Any] | None) -> None:
    answer = host.stack.get("apt_answer")
    asked, download, install = (
        (answer["asked"], answer["download_mib"], answer["install_mib"]) if answer else ([], 0, 0)
    )
    large = rdma_plan["packages"] + (stack["toolkit_packages"] + stack["dcgm_packages"] if stack else [])
    unasked = [name for name in _lacking(host, large) if name not in asked]
    estimate = sum(mib for name in unasked for pattern, mib in ESTIMATED_MIB.items() if fnmatchcase(name, pattern))
    if stack and stack["installing"] and set(_lacking(host, stack["driver_packages"])) - set(asked):
        estimate += DRIVER_MIB
    free = host.status["free_mib"]
    # Downloads go to /var, and are about a third of the whole.
    needs = {"/": install + estimate - estimate // 3, "/var": download + estimate // 3}
    if not host.status.get("var_is_separate"):
        needs = {"/": sum(needs.values())}
    for path, need in needs.items():
        total = need + host.settings["preflight_min_free_mib"]
        if need and free[path] < total:
            raise Refusal(
                f"{path} has {free[path]} MiB of disk space free, and needs about {total} with what is still to be "
                f"installed. Give it more space, or set preflight_check_installs: false to go on regardless."
            )


def _of_stack(host: Host, stack: dict[str, Any]) -> tuple[list[str], list[str]]:
    """Those that apt should know now, and those that it knows once the archive's components are on."""
    driver, anywhere, from_components = stack["driver"], [], []
    if stack["installing"]:
        anywhere += [name for name in stack["driver_packages"] if name.startswith("linux-headers-")]
        # Any other driver resolves properly only under a pin that the run writes first.
        if driver["origin"] == "distribution" and not (stack["pin_to_modules"] or driver["version"]):
            from_components += stack["driver_packages"]
    if not stack["uses_nvidia_repository"]:
        from_components += stack["toolkit_packages"]
    elif repositories.is_set_up(host, repositories.cuda_url(host)):
        from_components += stack["toolkit_packages"] + stack["dcgm_packages"]
        anywhere += stack["pinning_packages"] if stack["installing"] and not driver["upgrading"] else []
    return anywhere, from_components


def _can_ask(host: Host, repository: dict[str, Any] | None) -> bool:
    """A source of the host's own does not count: the operator's may be another suite at the same address."""
    return repository is None or repository["url"].rstrip("/") in host.stack.get("own_apt_urls", [])


def _lacking(host: Host, names: list[str]) -> list[str]:
    return sorted(set(names) - host.stack["packages"].keys())
