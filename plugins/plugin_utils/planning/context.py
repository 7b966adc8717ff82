"""What a component is given when it plans one host, and when it plans for the whole cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar, cast

from ...module_utils.errors import Finding
from ...module_utils.records import Node
from . import identity
from .inputs import Host, Inputs

Answer = TypeVar("Answer")


@dataclass
class Context:
    _answers: dict[Callable[..., Any], Any] = field(default_factory=dict, init=False, repr=False)

    def ask(self, decide: Callable[[Self], Answer]) -> Answer:
        """Another component's plan, or any other decision. It is made once, however many ask for it."""
        if decide not in self._answers:
            self._answers[decide] = decide(self)
        return cast(Answer, self._answers[decide])


@dataclass
class HostContext(Context):
    host: Host
    # Its address on the cluster's network.
    address: str
    inputs: Inputs
    # The addresses of the hosts of this run and of the recorded ones, by inventory name.
    addresses: Mapping[str, str] = field(default_factory=dict)
    warnings: list[Finding] = field(default_factory=list)
    # Each address outside the cluster that the plan reads from, with the variable that names a mirror for it.
    fetches: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """The host's name in the cluster."""
        return identity.node_name(self.host)

    def warn(self, cause: str, fix: str) -> None:
        self.warnings.append(Finding(self.host.inventory_name, cause, fix))

    def warn_unless_checked(self, what: str, sha256: str | None, checksum_variable: str) -> None:
        if not sha256:
            self.warn(f"{what} is fetched without a checksum", f"Set {checksum_variable}.")


@dataclass
class ClusterContext(Context):
    inputs: Inputs
    # The hosts of this run that go on, by inventory name.
    hosts: dict[str, HostContext]
    # Their new records, and those together with the stored ones. Both are by name in the cluster.
    records: dict[str, Node]
    all_records: dict[str, Node]
    # What is wrong with the hosts that are left out. A change that was refused is no fault of its host.
    faults: list[Finding] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)


def causes_by_host(findings: Iterable[Finding]) -> dict[str, str]:
    causes: dict[str, list[str]] = {}
    for finding in findings:
        causes.setdefault(finding.host, []).append(finding.cause.rstrip("."))
    return {host: ". ".join(parts) for host, parts in causes.items()}
