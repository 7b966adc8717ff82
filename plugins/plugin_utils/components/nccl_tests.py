"""NCCL's benchmark, built on each GPU node that has a toolkit."""

from __future__ import annotations

from typing import TypedDict

from ...module_utils.host.packages import CACHE
from ..planning.component import Component, Setback
from ..planning.context import HostContext
from ..planning.entries import Download
from ..planning.shapes import SHA256, URL, VERSION
from . import cuda, nccl


class Plan(TypedDict):
    source: Download
    # It has the toolkit in its name, since a new toolkit needs a new build.
    home: str
    cuda_home: str


def plan_host(context: HostContext) -> Plan | None:
    settings, toolkit = context.host.settings, context.ask(cuda.plan_host)
    if not (settings["nccl_tests_enabled"] and toolkit and context.ask(nccl.package_names)):
        return None
    version, sha256 = settings["nccl_tests_version"], settings["nccl_tests_sha256"]
    url = f"{settings['nccl_tests_url']}/v{version}.tar.gz"
    context.warn_unless_checked("nccl-tests", sha256, "nccl_tests_sha256")
    context.fetches[url] = "nccl_tests_url"
    return Plan(
        source=Download(url=url, path=f"{CACHE}/nccl-tests-{version}.tar.gz", sha256=sha256),
        home=f"/opt/nccl-tests/{version}-{toolkit['packages'][0]}",
        cuda_home=toolkit["home"] or "/usr",
    )


COMPONENT = Component(
    plan_host=plan_host,
    works_alone=True,
    shapes={"nccl_tests_sha256": SHA256, "nccl_tests_url": URL, "nccl_tests_version": VERSION},
    optional_results={
        "nccl_tests_built": Setback("nccl-tests is not built", "Mend that, or set nccl_tests_enabled: false.")
    },
)
