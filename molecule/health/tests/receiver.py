"""Runs on a lab host. It takes PagerDuty's events, Slack's messages, webhooks and Elasticsearch's bulk requests."""

import base64
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def pagerduty(body, headers):
    event = json.loads(body)
    assert len(event["routing_key"]) == 32
    assert event["event_action"] in ("trigger", "resolve")
    assert 0 < len(event["payload"]["summary"]) <= 1024
    assert event["payload"]["source"]
    assert event["payload"]["severity"] in ("critical", "error", "warning", "info")
    return 202, b'{"status": "success"}'


def slack(body, headers):
    assert json.loads(body)["attachments"][0]["text"]
    return 200, b"ok"


def webhook(body, headers):
    assert json.loads(body)["alerts"]
    return 200, b""


def bulk(body, headers):
    assert base64.b64decode(headers["Authorization"].split()[1]) == b'writer:a"b\\c$d'
    rows = [json.loads(line) for line in body.splitlines()]
    assert all(row["index"].keys() == {"_index"} for row in rows[::2])
    return 200, json.dumps({"errors": False, "items": [{"index": {"status": 201}} for _ in rows[::2]]}).encode()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, name = self.rfile.read(int(self.headers["Content-Length"])), self.path.strip("/_").partition("?")[0]
        try:
            status, reply = {each.__name__: each for each in (pagerduty, slack, webhook, bulk)}[name](
                body, self.headers
            )
        except (AssertionError, LookupError, ValueError, AttributeError):
            status, reply, name = 400, b"{}", "rejected"
        with open(f"/srv/received-{name}", "ab") as file:
            file.write(body.strip() + b"\n")
        self.answer(status, reply)

    def do_GET(self):
        self.answer(200, b'{"version": {"number": "8.0.0"}}')

    def log_message(self, *words):
        """Its own log would come back to it through the cluster's."""

    def answer(self, status, reply):
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", 8099), Handler).serve_forever()
