"""A GPU node's CUDA toolkit."""

from __future__ import annotations

from typing import TypedDict

from ...module_utils.errors import Finding
from ...module_utils.versions.packages import toolkit_home, toolkit_packages
from ..planning import apt_sources, gpu_stack
from ..planning.component import Component, Package
from ..planning.context import HostContext
from ..planning.inputs import Settings
from ..planning.shapes import Shape

TOOLKIT_MIB = {"nvidia": 10240, "distribution": 7168}
CUDA_VERSION = Shape(r"auto|none|\d\d\.\d\d?", 'Write auto, none, or a release such as "13.0".')


class Plan(TypedDict):
    packages: list[str]
    # None where nvcc is on the PATH already.
    home: str | None


def plan_host(context: HostContext) -> Plan | None:
    stack = context.ask(gpu_stack.choose)
    if stack is None or stack.cuda.toolkit is None:
        return None
    return Plan(packages=toolkit_packages(stack.cuda), home=toolkit_home(stack.cuda))


def packages(context: HostContext) -> list[Package]:
    plan, stack = context.ask(plan_host), context.ask(gpu_stack.choose)
    if not (plan and stack):
        return []
    lacks_source = stack.uses_nvidia_repository and not apt_sources.has_nvidia_source(context.host)
    size = TOOLKIT_MIB[str(stack.cuda.origin)]
    return [Package(name, "later" if lacks_source else "with_components", size) for name in plan["packages"]]


def check_values(settings: Settings) -> list[Finding]:
    if not CUDA_VERSION.fits(settings["cuda_version"]):
        settings["cuda_version"] = "auto"
    return []


COMPONENT = Component(
    plan_host=plan_host,
    works_alone=True,
    packages=packages,
    shapes={"cuda_version": CUDA_VERSION},
    check_values=check_values,
)
