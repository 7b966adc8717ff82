"""Renews a control-plane host's certificates before they expire."""

from __future__ import annotations

import json
import os
import signal
import time
from contextlib import suppress
from pathlib import Path

from .. import metrics, programs
from ..errors import Refusal
from . import places

RENEW_DAYS = 90
# These two read their certificates only when they start. The API server and etcd notice new ones by themselves.
RESTARTED = (b"kube-controller-manager", b"kube-scheduler")
# Exists from just before a renewal until they have been restarted.
RESTART_DUE = places.STATE / "restart-due"


def renew(within_days: int = RENEW_DAYS) -> None:
    if min(_seconds_left("certificates")) < within_days * 86400:
        RESTART_DUE.touch()
        programs.output_of(["kubeadm", "certs", "renew", "all"], 300)
    if RESTART_DUE.exists():
        _restart()
        RESTART_DUE.unlink()
    earliest = time.time() + min(_seconds_left("certificates", "certificateAuthorities"))
    metrics.publish("certificates", [("kubernetes_certificate_expiry_timestamp_seconds", {}, earliest)])


def _seconds_left(*kinds: str) -> list[int]:
    printed = programs.output_of(["kubeadm", "certs", "check-expiration", "--output=json"], 300)
    try:
        listed = json.loads(printed)
        return [each["residualTime"] for kind in kinds for each in listed[kind] if not each.get("missing")] or [0]
    except (ValueError, TypeError, KeyError) as error:
        raise Refusal("kubeadm's list of certificates cannot be read. Run `kubeadm certs check-expiration`.") from error


def _restart() -> None:
    """The kubelet starts them again."""
    for cmdline in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            words = cmdline.read_bytes().split(b"\0")
            if words[0] in RESTARTED and any(os.fsencode(places.KUBEADM_HOME) in word for word in words):
                os.kill(int(cmdline.parent.name), signal.SIGTERM)
