"""A provider's API on a port of this machine, which can be told to misbehave."""

import itertools
import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


class Answer(Exception):
    """Raised for any answer but a 200."""

    def __init__(self, status, body="", **headers):
        self.status, self.body, self.headers = status, body, headers


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    data: bytes

    @property
    def json(self):
        assert self.headers["Content-Type"] == "application/json"
        return json.loads(self.data)

    @property
    def form(self):
        is_form = self.headers["Content-Type"].startswith("application/x-www-form-urlencoded")
        return parse_qs(self.data.decode(), keep_blank_values=True) if is_form else {}

    def one(self, name):
        return self.query.get(name, [None])[0]


class Service:
    """`faults` meets every other request: an Answer in place of the work, or "lost" or "failed" after it."""

    PASSING = ()

    def __init__(self):
        self.lock, self.requests, self.violations = threading.Lock(), [], []
        self.faults, self.injected, self._seen = None, set(), set()

    def misbehave(self):
        self.faults = itertools.cycle([*self.PASSING, "lost", "failed"])

    def fault_for(self, request):
        # Never the same request twice in a row, or no client could get through.
        key = (request.method, request.path, repr(request.query), request.data)
        self._seen ^= {key}
        return next(self.faults) if self.faults and key in self._seen else None

    def respond(self, request):
        self.requests.append(request)
        if "railyard" not in request.headers.get("User-Agent", ""):
            self.violations.append(f"{request.method} {request.path} does not name Railyard in its User-Agent")
        fault = self.fault_for(request)
        self.injected.add(fault.status if isinstance(fault, Answer) else fault)
        if isinstance(fault, Answer):
            return fault
        try:
            answer = Answer(200, self.handle(request))
        except Answer as refusal:
            answer = refusal
        except Exception as error:
            self.violations.append(f"{request.method} {request.path}: {error!r}")
            answer = Answer(400, repr(error))
        return {"lost": None, "failed": Answer(502, "<html><body>Bad gateway</body></html>")}.get(fault, answer)

    def writes(self):
        return [request for request in self.requests if request.method != "GET"]


@contextmanager
def serving(service, tls=None):
    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            url = urlsplit(self.path)
            data = self.rfile.read(int(self.headers.get("Content-Length") or 0))
            with service.lock:
                answer = service.respond(Request(self.command, url.path, parse_qs(url.query), self.headers, data))
                body = answer and (answer.body if isinstance(answer.body, str) else json.dumps(answer.body)).encode()
            if answer:
                self.send_response(answer.status)
                for name, value in {"Content-Length": len(body), **answer.headers}.items():
                    self.send_header(name.replace("_", "-"), str(value))
                self.end_headers()
                self.wfile.write(body)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        service.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield service
        finally:
            server.shutdown()
    assert not service.violations
