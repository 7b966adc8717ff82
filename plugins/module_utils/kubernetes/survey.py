"""Reads what a host has of Kubernetes. It changes nothing."""

from __future__ import annotations

import hashlib
import re
from contextlib import suppress
from pathlib import Path

from ..errors import Refusal
from ..hardware.sysfs import read_text
from ..records import KubernetesStatus
from . import places, settings


def read() -> KubernetesStatus:
    authority = read_text(places.PKI / "ca.crt")
    return KubernetesStatus(
        is_ours=places.MEMBER.exists(),
        is_joined=settings.is_joined(),
        runs_pods=_runs_pods(),
        kubelet_version=_version_in(read_text(places.UNITS / "kubelet.service"), r"/v([\d.]+)/kubelet"),
        api_version=api_version(),
        authority=fingerprint(authority) if authority else None,
        has_etcd_data=has_etcd_data(),
        has_snapshot=places.SNAPSHOT.exists(),
        has_access=places.ACCESS.exists(),
        cgroup_v2=Path("/sys/fs/cgroup/cgroup.controllers").exists(),
    )


def fingerprint(certificate: str) -> str:
    return hashlib.sha256("".join(certificate.split()).encode()).hexdigest()


def has_etcd_data() -> bool:
    return (places.ETCD_DATA / "member/snap/db").exists()


def api_version() -> str | None:
    """Until an upgrade has finished, the version before it counts."""
    manifest = read_text(places.KUBEADM_HOME / "manifests/kube-apiserver.yaml")
    return read_text(places.UPGRADING) or _version_in(manifest, r"kube-apiserver:v([\d.]+)")


def _runs_pods() -> bool:
    with suppress(Refusal):
        return settings.runs_pods()
    return True  # Its settings are damaged, so it may.


def _version_in(text: str, pattern: str) -> str | None:
    return found[1] if (found := re.search(pattern, text)) else None
