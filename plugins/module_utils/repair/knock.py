"""Asks many hosts at once whether they are alive."""

from __future__ import annotations

import errno
import selectors
import socket
import time
from collections.abc import Mapping
from contextlib import ExitStack

from .settings import Target

# Nothing listens there, so a live kernel refuses at once, however busy its programs are, and nobody logs it.
CLOSED_PORT = 9
WAIT_SECONDS = 1.2


def silent(targets: Mapping[str, Target]) -> set[str]:
    """The daemons' own ports are tried only where the kernel is silent, since they log each try."""
    names = set(targets) - _answering([(name, target["address"], CLOSED_PORT) for name, target in targets.items()])
    return names - _answering(
        [(name, targets[name]["address"], port) for name in names for port in targets[name]["ports"]]
    )


def _answering(doors: list[tuple[str, str, int]]) -> set[str]:
    names = set()
    with ExitStack() as stack, selectors.DefaultSelector() as selector:
        for name, address, port in doors:
            probe = stack.enter_context(socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET))
            probe.setblocking(False)
            if (status := probe.connect_ex((address, port))) == errno.EINPROGRESS:
                selector.register(probe, selectors.EVENT_WRITE, (name, probe))
            elif status in (0, errno.ECONNREFUSED):
                names.add(name)
        deadline = time.monotonic() + WAIT_SECONDS
        while selector.get_map() and (ready := selector.select(max(0, deadline - time.monotonic()))):
            for key, _ in ready:
                name, probe = key.data
                selector.unregister(probe)
                if probe.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) in (0, errno.ECONNREFUSED):
                    names.add(name)
    return names
