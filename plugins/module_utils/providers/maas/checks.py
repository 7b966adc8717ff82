"""Finds, before anything is sent, what would otherwise fail an hour into the run."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterator
from typing import NamedTuple

from ...errors import Finding, Refusal, describe, some_of
from ..rack_sheet import Row
from . import addresses
from .records import NOT_COMMISSIONED, Machine
from .region import Region
from .settings import Settings

ADMIN_STEPS = ("enlist", "commission", "test", "configure")


class Job(NamedTuple):
    """A machine, and the steps that this run has ahead for it."""

    row: Row
    settings: Settings
    machine: Machine | None
    steps: list[str]

    @property
    def name(self) -> str:
        return self.row["name"]

    @property
    def cpu(self) -> str:
        """Commissioning finds the true architecture. Until then, the setting holds."""
        known = self.machine and self.machine["architecture"]
        is_certain = self.machine is not None and self.machine["status"] not in NOT_COMMISSIONED
        architecture = known if is_certain else self.settings.architecture or known
        return (architecture or "amd64").partition("/")[0]


def check(jobs: list[Job], region: Region, subnet_option: str | None) -> list[str]:
    """Raise one Refusal that names every problem, or return notices."""
    deploying = [job for job in jobs if "deploy" in job.steps]
    problems = list(_rights(jobs, region))
    if not problems:
        problems += _commissioning(jobs, region)
    problems += _ssh_keys(deploying, region)
    problems += [problem for job in deploying for problem in _image(job, region)]
    problems += [problem for job in jobs for problem in _subnets(job, region)]
    if deploying and subnet_option and not _names_a_subnet(subnet_option, region):
        problems.append(Finding("", f"MAAS has no subnet {subnet_option}", "Correct the option `subnet`."))
    notices: list[str] = []
    if not problems:
        needs = [addresses.Need(job.name, job.settings.network, job.machine, "deploy" in job.steps) for job in jobs]
        problems, notices = addresses.check(needs, region)
    if problems:
        raise Refusal("\n".join(["This run could not succeed, so nothing was sent:", *describe(problems)[:30]]))
    return notices


def _rights(jobs: list[Job], region: Region) -> Iterator[Finding]:
    for job in jobs:
        verb = next((verb for verb in job.steps if verb in ADMIN_STEPS), None)
        if verb and region.user.is_refused_admin_work:
            cause = f"only an administrator may {verb} a machine, and the key's user {region.user.name} is none"
            yield Finding(job.name, cause, "Use an administrator's key.")


def _commissioning(jobs: list[Job], region: Region) -> Iterator[Finding]:
    maas = region.maas
    booting = [job for job in jobs if {"commission", "test"} & set(job.steps)]
    series = maas.get("maas/", {"op": "get_config", "name": "commissioning_distro_series"}) if booting else None
    known_tests: set[str] = set()
    if any(job.settings.hardware_tests for job in booting):
        scripts = maas.listing(maas.get("scripts/", {"type": "testing"}))
        known_tests = {word for script in scripts for word in (script["name"], *script["tags"])}
    for job in booting:
        if not any(image.cpu == job.cpu for image in region.images_of(str(series))):
            cause = f"MAAS commissions with {series}, and has no such image for {job.cpu}"
            yield Finding(job.name, cause, "Sync it in MAAS, or correct `architecture`.")
        if unknown := sorted(set(job.settings.hardware_tests or []) - known_tests):
            cause = f"MAAS has no hardware test {', '.join(unknown)}"
            yield Finding(job.name, cause, f"Choose among {some_of(sorted(known_tests), 40)}.")
    for job in jobs:
        if "enlist" in job.steps and job.settings.power_type == "redfish" and not job.row["mac"]:
            yield Finding(job.name, "MAAS needs a MAC to enlist a machine with Redfish", "Add it to the rack sheet.")


def _ssh_keys(jobs: list[Job], region: Region) -> Iterator[Finding]:
    """MAAS installs the keys of the machine's owner, and deploys just as readily when there are none."""
    bare = [job for job in jobs if not job.settings.user_data]
    if bare and not region.maas.listing(region.maas.get("account/prefs/sshkeys/")):
        cause = f"the MAAS user {region.user.name} has no SSH key, so nobody could log in"
        for job in bare:
            yield Finding(job.name, cause, "Add a key to that user in MAAS, or give one in user_data.")


def _image(job: Job, region: Region) -> Iterator[Finding]:
    series, kernel = job.settings.distro_series, job.settings.kernel
    images = [image for image in region.images_of(series) if image.cpu == job.cpu]
    kernels = sorted({image.kernel for image in images if image.system == "ubuntu"})
    if not images:
        others = sorted({f"{image.system}/{image.release}" for image in region.images if image.cpu == job.cpu})
        cause = f"MAAS has no image {series} for {job.cpu}; it has {some_of(others) or 'none'}"
        yield Finding(job.name, cause, "Sync or upload it in MAAS, or correct distro_series.")
    elif kernel and kernels and kernel not in kernels:
        cause = f"MAAS has no kernel {kernel} for {series} on {job.cpu}; it has {some_of(kernels)}"
        yield Finding(job.name, cause, "Correct `kernel`.")


def _subnets(job: Job, region: Region) -> Iterator[Finding]:
    for connection in job.settings.network:
        if connection.subnet is None:
            continue
        try:
            subnet = region.subnet(connection.subnet)
        except Refusal as error:
            yield error.about(job.name)
            continue
        path, vid = f"network.{connection.name}", subnet["vlan"]["vid"]
        if connection.vlan not in (None, vid):
            cause = f"{path} is VLAN {connection.vlan}, but MAAS has {subnet['cidr']} on VLAN {vid}"
            yield Finding(job.name, cause, "Correct one of them.")
        if connection.default_gateway and not subnet["gateway_ip"]:
            cause = f"{path} is to have the default gateway, but {subnet['cidr']} has none"
            yield Finding(job.name, cause, "Give the subnet its gateway in MAAS.")


def _names_a_subnet(option: str, region: Region) -> bool:
    try:
        network = ipaddress.ip_network(option, strict=False)
    except ValueError:
        return any(subnet["name"] == option for subnet in region.subnets)
    return any(network.overlaps(ipaddress.ip_network(subnet["cidr"])) for subnet in region.subnets)
