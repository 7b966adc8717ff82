"""Railyard's helpers on a member of Kubernetes."""

from __future__ import annotations

import argparse
import base64
import json
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .. import programs
from ..disk import write_atomically
from ..errors import Refusal
from . import api, certificates, leaving, places, routes, settings, static_pods, volumes

RETRY_SECONDS = 3


def write_pod_spec(paths: list[str]) -> None:
    """containerd's own default for a container, and in it those of `paths` that exist."""
    spec = json.loads(programs.output_of(["ctr", "oci", "spec"]))
    del spec["process"]["rlimits"]  # Containers then get containerd's own limits.
    options = ["rbind", "ro"]
    spec["mounts"] += [
        {"destination": path, "source": path, "type": "bind", "options": options}
        for path in paths
        if Path(path).exists()
    ]
    write_atomically(places.POD_SPEC, json.dumps(spec).encode(), 0o644)


@contextmanager
def as_administrator() -> Iterator[api.Api]:
    """Only a control-plane host has these credentials."""
    with tempfile.NamedTemporaryFile(dir="/run") as identity:
        encoded = re.findall(r"client-(?:certificate|key)-data: (\S+)", places.ADMIN_CONF.read_text())
        identity.write(b"".join(map(base64.b64decode, encoded)))
        identity.flush()
        yield api.Api([places.PROXY], lambda: (places.PKI / "ca.crt", Path(identity.name)))


def serve_volumes() -> None:
    with as_administrator() as client:
        volumes.follow(client, settings.member())


def for_ever(follow: Callable[[], None]) -> None:
    complaint = ""
    while True:
        try:
            follow()
            complaint = ""
        except (Refusal, OSError) as error:
            if str(error) != complaint:
                print(complaint := str(error), flush=True)
        time.sleep(RETRY_SECONDS)


def main() -> str | None:
    parser = argparse.ArgumentParser(prog="railyard-kubernetes", description=__doc__)
    verbs = parser.add_subparsers(dest="verb", required=True)
    verbs.add_parser("routes", help="keep the routes to other nodes' pods, as the service does")
    verbs.add_parser("volumes", help="make a directory for each claim of the default class, as the service does")
    verbs.add_parser("pod-spec", help="write what every container gets").add_argument("paths", nargs="*")
    renew = verbs.add_parser("renew", help="renew the certificates if one expires soon, as the timer does")
    renew.add_argument("--within-days", type=int, default=certificates.RENEW_DAYS, metavar="DAYS")
    wait = verbs.add_parser("wait", help="wait until the control plane's pods on a host are ready")
    wait.add_argument("node")
    wait.add_argument("--seconds", type=int, default=static_pods.SECONDS)
    verbs.add_parser("leave", help="end every pod here at once, and remove Kubernetes from this host")
    arguments = parser.parse_args()
    try:
        if arguments.verb == "routes":
            for_ever(lambda: routes.follow(api.as_own_node(), settings.member()))
        elif arguments.verb == "volumes":
            for_ever(serve_volumes)
        elif arguments.verb == "pod-spec":
            write_pod_spec(arguments.paths)
        elif arguments.verb == "renew":
            certificates.renew(arguments.within_days)
        elif arguments.verb == "wait":
            with as_administrator() as client:
                static_pods.wait(client, arguments.node, arguments.seconds)
        else:
            leaving.leave()
    except (Refusal, OSError) as error:
        return str(error)
    return None


if __name__ == "__main__":
    sys.exit(main())
