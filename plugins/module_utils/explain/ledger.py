"""The ledger on the first controller. It takes the recorders' reports, and stores them."""

from __future__ import annotations

import re
import socketserver
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from ..errors import Refusal
from . import messages, node_files
from .dossier import Dossier
from .run_files import RunFiles

MOST_CONNECTIONS = 64
PRUNE_SECONDS = 3600
RETRY_SECONDS = 15


class Ledger(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 4096

    def __init__(self, address: tuple[str, int], home: Path) -> None:
        super().__init__(address, socketserver.BaseRequestHandler)
        self.runs, self._home = RunFiles(home), home
        self._places, self._storing = threading.BoundedSemaphore(MOST_CONNECTIONS), threading.Lock()

    def process_request(self, request: Any, client_address: Any) -> None:
        self._places.acquire()
        super().process_request(request, client_address)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            with suppress(OSError):  # The recorder tries again.
                request.sendall(self._answer(_read_line(request)))
        finally:
            self._places.release()

    def _answer(self, sealed: bytes) -> bytes:
        try:
            self.take(messages.unseal(sealed))
        except (Refusal, OSError) as error:
            return f"{error}\n".encode()
        except (ValueError, TypeError, KeyError, AttributeError):
            return b"the message is damaged\n"
        return messages.ACCEPTED

    def take(self, message: messages.Message) -> None:
        if not re.fullmatch(r"\w[\w.-]{0,200}", message["node"]):
            raise Refusal("that is not a node's name")
        with self._storing:
            if message["kind"] == "run":
                self.runs.add(message)
            else:
                node_files.store(message["node"], cast(Dossier, message), self._home)


def _read_line(link: Any) -> bytes:
    """The deadline is for the whole line, so that a slow sender cannot hold a place."""
    line, deadline = b"", time.monotonic() + messages.ANSWER_SECONDS
    while not line.endswith(b"\n") and len(line) < messages.MAX_BYTES:
        link.settimeout(max(deadline - time.monotonic(), 0.001))
        if not (part := link.recv(2**16)):
            break
        line += part
    return line


def main() -> str:
    try:
        settings = messages.load_settings()
        ledger = Ledger((settings["controller"], settings["port"]), node_files.HOME)
    except (Refusal, OSError) as error:
        return f"The ledger cannot start: {error}"
    server = threading.Thread(target=ledger.serve_forever, daemon=True)
    server.start()
    pruned_at = 0.0
    while server.is_alive():
        try:
            if time.time() - pruned_at > PRUNE_SECONDS:
                pruned_at = time.time()
                ledger.runs.prune(pruned_at)
            ledger.runs.write_notes(time.time())
        except (Refusal, OSError) as error:
            print(f"The reports wait: {error}", flush=True)
            time.sleep(RETRY_SECONDS)
        time.sleep(1)
    return "The ledger no longer takes reports."
