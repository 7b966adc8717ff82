"""Whether a host can take the packages that it still lacks: what to ask apt, and what follows from the answer."""

from __future__ import annotations

from collections.abc import Mapping

from ..module_utils.errors import Refusal, some_of
from ..module_utils.records import AptQuestion
from .components import repositories
from .planning import apt_settings
from .planning.component import Component, Package
from .planning.context import HostContext
from .planning.inputs import Host, Inputs


def of_components(context: HostContext, components: Mapping[str, Component]) -> list[Package]:
    return [
        package for component in components.values() if component.packages for package in component.packages(context)
    ]


def question(host: Host, inputs: Inputs, components: Mapping[str, Component]) -> AptQuestion | None:
    """None for a host that lacks nothing. Packages of a repository that the run has yet to add are left out."""
    if not (host.settings["preflight_check_installs"] and host.status["addresses"]):
        return None
    if host.is_gpu_node and not host.machine["gpus"]:
        return None  # The planner leaves it out.
    # No package depends on an address, so any will do.
    address = next(iter(host.status["addresses"]))
    context = HostContext(host, address, inputs, {str(inputs.nfs_server): address})
    try:
        lacking = _lacking(context, components)
        needs_components = sorted({each.name for each in lacking if each.known_to_apt == "with_components"})
        archive_components = context.ask(repositories.plan_host)["components"] if needs_components else []
    except Refusal:
        return None  # The planner reports it.
    names = sorted({each.name for each in lacking if each.known_to_apt == "now"})
    if not (names or needs_components):
        return None
    return AptQuestion(
        packages=names,
        from_components=needs_components,
        components=archive_components,
        proxy=apt_settings.proxy(host),
        pin=apt_settings.archive_pin(host),
    )


def check(context: HostContext, components: Mapping[str, Component]) -> None:
    """Raises Refusal for a host that apt or its disks would fail."""
    if not context.host.settings["preflight_check_installs"]:
        return
    answer = context.host.stack.get("apt_answer")
    if answer and answer["problem"]:
        if answer["pin_files"]:
            fix = f"Correct the pin in {some_of(answer['pin_files'])}, or list those packages in base_unpinned_packages"
        else:
            fix = "Correct its apt sources, or the variable that names the package"
        raise Refusal(f"apt cannot install what it needs: {answer['problem']}. {fix}.")
    _check_space(context.host, _lacking(context, components))
    if answer and answer["unknown"]:
        cause = f"apt could not tell whether its packages can be installed: {answer['unknown']}"
        context.warn(cause, "If an install fails there, try `apt-get update` on it.")


def _check_space(host: Host, lacking: list[Package]) -> None:
    answer = host.stack.get("apt_answer")
    asked, download, install = (
        (answer["asked"], answer["download_mib"], answer["install_mib"]) if answer else ([], 0, 0)
    )
    estimate = sum(package.estimated_mib for package in lacking if package.name not in asked)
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


def _lacking(context: HostContext, components: Mapping[str, Component]) -> list[Package]:
    return [each for each in of_components(context, components) if each.name not in context.host.stack["packages"]]
