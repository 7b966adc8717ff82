"""The command `railyard lab`."""

from __future__ import annotations

import argparse
import os
import shlex

from railyard.errors import RailyardError
from railyard.lab.host.remedies import REMEDIES
from railyard.lab.image import DEBIAN_SUITES, DEFAULT_IMAGE
from railyard.lab.kubernetes import DEFAULT_VERSION, Wish
from railyard.lab.lab import FAULTS, Lab
from railyard.lab.layout import Layout


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "RAILYARD_LAB names the lab, so that several can run side by side."
    verbs = parser.add_subparsers(dest="verb", required=True, metavar="VERB")
    up = verbs.add_parser("up", help="start the hosts ctl, login, gpu01...; run it again to add nodes")
    up.add_argument("--nodes", type=int, default=2, metavar="N", help="GPU nodes (default: 2)")
    up.add_argument(
        "--image",
        default=os.environ.get("RAILYARD_LAB_IMAGE"),
        help=f"{', '.join(DEBIAN_SUITES)}, or a container image such as ubuntu:24.04 "
        f"(default: RAILYARD_LAB_IMAGE, else {DEFAULT_IMAGE})",
    )
    up.add_argument(
        "--kubernetes",
        type=int,
        metavar="N",
        help="add the control-plane host kube, and give the last N GPU nodes to Kubernetes; needs micromamba",
    )
    up.add_argument("--kubernetes-version", default=DEFAULT_VERSION, metavar="VERSION", help="default: %(default)s")
    up.add_argument("--control-plane-hosts", type=int, choices=(1, 3), default=1, help="default: %(default)s")
    down = verbs.add_parser("down", help="remove the lab")
    down.add_argument("--keep-cache", action="store_true", help="keep the image and downloaded packages")
    verbs.add_parser("inventory", help="print the path of the lab's inventory")
    ssh = verbs.add_parser("ssh", help="log in to a host, or run a command there")
    ssh.add_argument("--user", default="root", help="default: root")
    ssh.add_argument("host")
    ssh.add_argument("command", nargs=argparse.REMAINDER, help="after --: one shell line, or a program and its words")
    verbs.add_parser("stop", help="cut a host's power").add_argument("host")
    verbs.add_parser("start", help="restore a host's power").add_argument("host")
    fault = verbs.add_parser("fault", help="inject a hardware fault")
    fault.add_argument("host")
    fault.add_argument("kind", choices=FAULTS, metavar="KIND", help=", ".join(FAULTS))
    fault.add_argument("--until", choices=REMEDIES, help="the least remedy that clears it (default: only heal does)")
    verbs.add_parser("heal", help="clear a host's faults").add_argument("host")


def remote_command(words: list[str]) -> list[str]:
    """Returns the command to give ssh. One word is a shell line; several are quoted, so that they arrive as typed."""
    words = words[1:] if words[:1] == ["--"] else words
    return [shlex.join(words)] if len(words) > 1 else words


def main(arguments: argparse.Namespace) -> int:
    lab = Lab(Layout.from_environment())
    match arguments.verb:
        case "up":
            wish = Wish(arguments.kubernetes, arguments.control_plane_hosts, arguments.kubernetes_version)
            lab.up(arguments.nodes, arguments.image, None if arguments.kubernetes is None else wish)
        case "down":
            lab.down(arguments.keep_cache)
        case "inventory":
            if not lab.layout.inventory.exists():
                raise RailyardError("There is no lab. Start one with `railyard lab up`.")
            print(lab.layout.inventory)
        case "ssh":
            command = lab.ssh_command(arguments.host, arguments.user, remote_command(arguments.command))
            os.execv(command[0], command)
        case "stop":
            lab.stop(arguments.host)
        case "start":
            lab.start(arguments.host)
        case "fault":
            lab.fault(arguments.host, arguments.kind, arguments.until)
        case "heal":
            lab.heal(arguments.host)
    return 0
