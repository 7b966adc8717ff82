"""A client for the Kubernetes API, with a client certificate."""

from __future__ import annotations

import json
import ssl
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from http.client import HTTPException, HTTPResponse, HTTPSConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from ..errors import Refusal
from . import places

Object = dict[str, Any]
# The authority's certificate, and a file with the client's certificate and key. It is asked for each request, because
# both kinds of client certificate are replaced from time to time.
Identity = Callable[[], tuple[Path, Path]]
MANAGER = "railyard"
CONNECT_SECONDS = 3
# How long to follow a server that says to try again, as one does that is busy or has just started.
PATIENCE_SECONDS = 20
WATCH_SECONDS = 300
MERGE, APPLY = "application/merge-patch+json", "application/apply-patch+yaml"


class Rejected(Refusal):
    """A server has answered, and said no."""

    def __init__(self, status: int, message: str, retry_after: int = 0) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after


class Api:
    """Each method raises Refusal when it gets no sound answer. `servers` are tried in turn, each as address:port."""

    def __init__(
        self, servers: Sequence[str], identity: Identity, timeout: float = 60, name: str = "Kubernetes"
    ) -> None:
        self._servers, self._identity, self._timeout, self._name = list(servers), identity, timeout, name

    def get(self, path: str) -> Object | None:
        """None when there is no such object."""
        return self._unless_missing("GET", path)

    def delete(self, path: str) -> None:
        self._unless_missing("DELETE", path)

    def items(self, path: str, **selectors: str) -> list[Object]:
        answer = self.send("GET", f"{path}?{urlencode(selectors)}")
        if not isinstance(answer.get("items"), list):
            raise Refusal(f"{self._name} gave no list for {path}. Check its API servers.")
        return list(answer["items"])

    def patch(self, path: str, changes: Object, manager: str = MANAGER) -> Object:
        """A value of None removes its key."""
        return self.send("PATCH", f"{path}?fieldManager={manager}", changes, MERGE)

    def send(self, method: str, path: str, body: Object | None = None, kind: str = "application/json") -> Object:
        with closing(self._open(method, path, body, kind, self._timeout)) as response:
            try:
                return dict(json.load(response))
            except (OSError, HTTPException, ValueError, TypeError) as error:
                raise Refusal(f"{self._name}'s answer for {path} is damaged ({error}). Try again.") from error

    def stream(self, method: str, path: str, body: Object | None = None, timeout: float = 0) -> Iterator[Object]:
        """For an answer that has one object on each line."""
        with closing(self._open(method, path, body, "application/json", timeout or self._timeout)) as response:
            try:
                yield from map(json.loads, response)
            except (OSError, HTTPException, ValueError) as error:
                raise Refusal(f"{self._name}'s answer for {path} broke off ({error}). Try again.") from error

    def follow(self, path: str) -> Iterator[list[Object]]:
        """Yields all the objects, and again after each change. It ends after a few minutes."""
        listed = self.send("GET", path)
        known = {item["metadata"]["uid"]: item for item in listed["items"]}
        yield list(known.values())
        query = f"watch=1&timeoutSeconds={WATCH_SECONDS}&resourceVersion={listed['metadata']['resourceVersion']}"
        for event in self.stream("GET", f"{path}?{query}", timeout=WATCH_SECONDS + self._timeout):
            if event["type"] == "ERROR":
                return
            known[event["object"]["metadata"]["uid"]] = event["object"]
            if event["type"] == "DELETED":
                del known[event["object"]["metadata"]["uid"]]
            yield list(known.values())

    def _unless_missing(self, method: str, path: str) -> Object | None:
        try:
            return self.send(method, path)
        except Rejected as error:
            if error.status != 404:
                raise
            return None

    def _open(self, method: str, path: str, body: Object | None, kind: str, timeout: float) -> HTTPResponse:
        deadline = time.monotonic() + min(self._timeout, PATIENCE_SECONDS)
        while True:
            try:
                return self._open_once(method, path, body, kind, timeout)
            except Rejected as error:
                if not error.retry_after or time.monotonic() + error.retry_after > deadline:
                    raise
                time.sleep(error.retry_after)

    def _open_once(self, method: str, path: str, body: Object | None, kind: str, timeout: float) -> HTTPResponse:
        data = None if body is None else json.dumps(body).encode()
        headers, failures = {"Content-Type": kind, "User-Agent": "railyard", "Connection": "close"}, []
        for server in list(self._servers):
            try:
                connection = HTTPSConnection(server, timeout=min(CONNECT_SECONDS, timeout), context=self._context())
                connection.connect()
                connection.sock.settimeout(timeout)
                connection.request(method, path, data, headers)
                response = connection.getresponse()
                if response.status < 300:
                    return response
                message = _message(response)
                if response.status < 500:
                    pause = response.getheader("Retry-After", "")
                    message = f"{self._name} refused {path.partition('?')[0]}: {message}"
                    raise Rejected(response.status, message, int(pause) if pause.isdecimal() else 0)
            except (OSError, HTTPException) as error:
                message = str(error)
            failures.append(f"{server}: {message}")
            self._servers.append(self._servers.pop(0))  # The next request starts with one that has not failed.
        fix = "See `journalctl -u kubelet` on the control-plane hosts."
        raise Refusal(f"{self._name} does not answer ({'; '.join(failures)}). {fix}")

    def _context(self) -> ssl.SSLContext:
        authority, identity = self._identity()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(authority)
        context.load_cert_chain(identity)
        return context


def as_own_node(timeout: float = 60) -> Api:
    """With the kubelet's certificate, which the API server lets change no other node and no other node's pod."""
    return Api([places.PROXY], lambda: (places.PKI / "ca.crt", places.KUBELET_IDENTITY), timeout)


def _message(response: HTTPResponse) -> str:
    with closing(response):
        try:
            return str(json.load(response)["message"])[:1000]
        except (ValueError, TypeError, KeyError):
            return f"status {response.status}"
