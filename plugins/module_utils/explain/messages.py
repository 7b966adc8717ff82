"""How a node's recorder talks to the controller's ledger. Munge proves that a message comes from root on a member."""

from __future__ import annotations

import json
import re
import socket
import subprocess
from pathlib import Path
from typing import Any, TypedDict

from ..errors import Refusal

FORMAT = 1
SETTINGS = Path("/etc/railyard/explain.json")
# Munge takes a megabyte, and its encoding adds a third.
MAX_BYTES = 1_400_000
ANSWER_SECONDS = 10
ACCEPTED = b"ok\n"
Message = dict[str, Any]


class Settings(TypedDict):
    format: int
    controller: str
    port: int


def load_settings() -> Settings:
    try:
        stored = json.loads(SETTINGS.read_bytes())
        return Settings(format=FORMAT, controller=str(stored["controller"]), port=int(stored["port"]))
    except (OSError, ValueError, TypeError, KeyError):
        raise Refusal(f"{SETTINGS} is missing or damaged. Run site.yml.") from None


def send(settings: Settings, message: Message) -> None:
    """Returns once the ledger has stored the message."""
    sealed = _munge(["munge", "--restrict-uid=0"], json.dumps({"format": FORMAT, **message}).encode())
    try:
        with socket.create_connection((settings["controller"], settings["port"]), ANSWER_SECONDS) as link:
            link.sendall(sealed)
            answer = link.recv(500)
    except OSError as error:
        raise Refusal(f"The ledger on {settings['controller']} does not answer ({error}).") from None
    if answer != ACCEPTED:
        raise Refusal(f"The ledger on {settings['controller']} did not take a message: {answer!r}.")


def unseal(sealed: bytes) -> Message:
    sender, _, payload = _munge(["unmunge", "--keys=UID"], sealed).partition(b"\n\n")
    if not re.fullmatch(rb"UID: +\S+ \(0\)", sender):
        raise Refusal("only root may report")
    try:
        message = dict(json.loads(payload))
    except (ValueError, TypeError):
        raise Refusal("the message is damaged") from None
    if message.get("format") != FORMAT:
        raise Refusal("the message has another format: run site.yml on all hosts")
    return message


def _munge(argv: list[str], data: bytes) -> bytes:
    try:
        return subprocess.run(argv, input=data, capture_output=True, timeout=ANSWER_SECONDS, check=True).stdout
    except subprocess.CalledProcessError as error:
        raise Refusal(f"{argv[0]} failed: {error.stderr.decode(errors='replace').strip()[:200]}") from None
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Refusal(f"{argv[0]} failed: {error}") from None
