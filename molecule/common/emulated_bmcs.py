"""BMC emulators: OpenIPMI's ipmi_sim, and OpenStack's sushy-tools for Redfish. Shell commands are their switches."""

import http.server
import json
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

from lab_cluster import eventually

USER, PASSWORD = "operator", "s3cret-of-the-BMC"
SUSHY = "sushy-tools==2.2.0"
LAN = """name "bmc"
set_working_mc 0x20
startlan 1
  addr {address} {port}
  priv_limit admin
  allowed_auths_admin md5
  guid a123456789abcdefa123456789abcdef
endlan
chassis_control "{script}"
user 2 true "{user}" "{password}" admin 10 md5
"""
BOARD = """mc_setbmc 0x20
mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02
sel_enable 0x20 1000 0x0a
mc_enable 0x20
"""
# The simulator answers nobody while this runs, so a switch goes into the background.
CHASSIS = """#!/bin/sh
case "$*" in
    "get power") if {is_on}; then echo power:1; else echo power:0; fi ;;
    "set power 0") ({off}) </dev/null >/dev/null 2>&1 & ;;
    "set power 1") ({on}) </dev/null >/dev/null 2>&1 & ;;
esac
"""


def free_port(address, kind):
    with socket.socket(type=kind) as probe:
        probe.bind((address, 0))
        return probe.getsockname()[1]


@contextmanager
def running(command):
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def variables(kind, address, **more):
    named = {"type": kind, "address": address, "user": USER, "password": PASSWORD, **more}
    return {f"repair_bmc_{key}": value for key, value in named.items()}


@contextmanager
def ipmi(directory, address, **switches):
    """`switches` are the commands is_on, off and on. Yields the node's variables."""
    directory.mkdir()
    port, script = free_port(address, socket.SOCK_DGRAM), directory / "chassis"
    script.write_text(CHASSIS.format(**switches))
    script.chmod(0o755)
    (directory / "lan").write_text(LAN.format(address=address, port=port, script=script, user=USER, password=PASSWORD))
    (directory / "board").write_text(BOARD)
    with running(["ipmi_sim", "-n", "-c", directory / "lan", "-f", directory / "board", "-s", directory]):
        yield variables("ipmi", f"{address}:{port}", cipher_suite=3)


@contextmanager
def redfish(directory, address, **switches):
    """With TLS and a password. It keeps the power state itself, and runs `off` and `on` when that changes."""
    programs, state = directory / "bin", ["On"]
    subprocess.run([sys.executable, "-m", "venv", directory], check=True)
    subprocess.run([programs / "pip", "install", "--quiet", SUSHY], check=True)
    key, certificate = directory / "key", directory / "certificate"
    make = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=bmc",
        "-keyout",
        key,
        "-out",
        certificate,
    ]
    subprocess.run(make, check=True, capture_output=True)
    digest = "import bcrypt, sys; print(bcrypt.hashpw(sys.argv[1].encode(), bcrypt.gensalt(4)).decode())"
    (directory / "users").write_text(
        f"{USER}:" + subprocess.check_output([programs / "python", "-c", digest, PASSWORD], text=True)
    )

    class Switch(http.server.BaseHTTPRequestHandler):
        def do_PUT(self):
            state.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["power_state"])
            if state[-1] != state[-2]:
                subprocess.run(switches[state[-1].lower()], shell=True, check=True)
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    port, listener = free_port(address, socket.SOCK_STREAM), http.server.HTTPServer(("127.0.0.1", 0), Switch)
    system = {"uuid": "27946b59-9e44-4fa7-8e91-f3527a1ef094", "name": "node", "power_state": "On", "nics": []}
    settings = {
        "SUSHY_EMULATOR_FAKE_SYSTEMS": [system | {"external_notifier": True}],
        "SUSHY_EMULATOR_STATE_DIR": str(directory / "state"),
        "SUSHY_EMULATOR_AUTH_FILE": str(directory / "users"),
        "EXTERNAL_NOTIFICATION_URL": f"http://127.0.0.1:{listener.server_port}",
    }
    (directory / "settings").write_text("".join(f"{name} = {value!r}\n" for name, value in settings.items()))
    options = ["--fake", "--config", directory / "settings", "-i", address, "-p", str(port)]
    options += ["--ssl-certificate", certificate, "--ssl-key", key]
    threading.Thread(target=listener.serve_forever, daemon=True).start()
    try:
        with running(["env", "no_proxy=127.0.0.1", programs / "sushy-emulator", *options]):
            eventually(lambda: listens(address, port))
            yield variables("redfish", f"https://{address}:{port}", certificate=certificate.read_text())
    finally:
        listener.shutdown()


def listens(address, port):
    with socket.socket() as probe:
        return probe.connect_ex((address, port)) == 0
