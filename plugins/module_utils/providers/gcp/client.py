"""Google's REST APIs, their pages and their operations."""

from __future__ import annotations

import os
import re
import shutil
import time
import uuid
from collections.abc import Iterator, Mapping
from email.message import Message
from typing import Any

from ... import programs
from ...errors import Refusal
from .. import http

ARGUMENTS = {
    "project": http.from_environment("CLOUDSDK_CORE_PROJECT"),
    "access_token": http.from_environment("CLOUDSDK_AUTH_ACCESS_TOKEN", no_log=True),
    "url": {"type": "str", "default": "https://{}.googleapis.com"},
    **http.ARGUMENTS,
}
ROOTS = {
    "compute": "compute/v1",
    "beta": "compute/beta",
    "file": "v1",
    "cloudquotas": "v1",
    "cloudresourcemanager": "v1",
}
CLUSTER_LABEL, ROLE_LABEL = "railyard-cluster", "railyard-role"
TOKEN_SECONDS = 240
GCLOUD_SECONDS = 120
Record = dict[str, Any]


class Google(http.Api):
    name = "Google"

    def __init__(self, options: Mapping[str, Any], api: str = "compute", below_project: bool = True) -> None:
        """Paths start below the project, or with its id if `below_project` is false."""
        if not re.fullmatch(r"[a-z][a-z0-9.:-]+", options["project"] or ""):
            raise Refusal("There is no project, or it is not an id such as my-project-123. Set `project`.")
        self._given = self._token = (options["access_token"] or "").strip()
        self._asked_at = -float("inf")
        host = options["url"].replace("{}", "compute" if api == "beta" else api)
        root = f"{host}/{ROOTS[api]}/projects"
        super().__init__(f"{root}/{options['project']}" if below_project else root, options, [self._token])

    def headers(self) -> dict[str, str]:
        if not self._given and time.monotonic() > self._asked_at + TOKEN_SECONDS:
            if not shutil.which("gcloud"):
                raise Refusal("There is no access_token, and no gcloud to ask. Install it and run `gcloud auth login`.")
            self._token, self._asked_at = gcloud("auth", "print-access-token").strip(), time.monotonic()
            self._secrets.append(self._token)
        return {"Authorization": f"Bearer {self._token}"}

    def was_turned_away(self, status: int, headers: Message, body: str) -> bool:
        passing = {403: "rateLimitExceeded", 400: "resourceNotReady", 409: "ABORTED"}
        return status == 429 or (status in passing and passing[status] in body)

    def find(self, path: str) -> Record | None:
        try:
            return dict(self.get(path))
        except http.Rejected as error:
            if error.status != 404:
                raise
        return None

    def pages(self, path: str, query: Mapping[str, Any]) -> Iterator[Record]:
        """An empty page is not the last one."""
        token = None
        while True:
            page = self.get(path, {**query, "pageToken": token})
            if not isinstance(page, dict) or "kind" not in page:
                raise Refusal(f"Google's answer for {path} is not a list. Check `url`.")
            yield page
            if not (token := page.get("nextPageToken")):
                return

    def all_of(self, collection: str) -> list[Record]:
        return [item for page in self.pages(collection, {}) for item in page.get("items", [])]

    def instances(self, cluster: str) -> list[Record]:
        found = []
        for page in self.pages("aggregated/instances", {"filter": f"labels.{CLUSTER_LABEL} = {cluster}"}):
            scopes = page.get("items", {})
            missed = [
                name
                for name, scope in scopes.items()
                if scope.get("warning", {}).get("code", "NO_RESULTS_ON_PAGE") != "NO_RESULTS_ON_PAGE"
            ]
            if missed := missed + page.get("unreachables", []):
                raise Refusal(
                    f"Google could not list {', '.join(missed)}, so instances may be missing. Run this again."
                )
            found += [instance for scope in scopes.values() for instance in scope.get("instances", [])]
        return [instance for instance in found if instance.get("labels", {}).get(CLUSTER_LABEL) == cluster]

    def start(self, method: str, path: str, body: Record | None = None) -> Record:
        """Compute Engine does a write once, however often it arrives with the same requestId."""
        return dict(self.call(method, path, {"requestId": str(uuid.uuid4())}, body, repeatable=True))

    def finish(self, operation: Record, seconds: float) -> None:
        """An operation that is done may still have failed."""
        path = re.sub(r"^.*?projects/[^/]+/", "", operation.get("selfLink") or operation["name"])

        def done() -> Record | None:
            now = dict(self.get(path))
            return now if now.get("status") == "DONE" or now.get("done") else None

        if error := self.wait(done, seconds, f"{path} is not done").get("error"):
            raise Refusal(
                "; ".join(f"{each.get('code')}: {each.get('message')}" for each in error.get("errors", [error]))
            )


def gcloud(*words: str) -> str:
    outcome = programs.run(["gcloud", "--quiet", *words], GCLOUD_SECONDS, {"PATH": os.environ.get("PATH", os.defpath)})
    if outcome.status:
        # Not its standard output, which may be a token.
        raise Refusal(f"`gcloud {' '.join(words)}` failed: {outcome.stderr.strip()[-700:]}")
    return outcome.stdout


def metadata_of(holder: Record) -> dict[str, str]:
    """`holder` is an instance's `metadata`, or a project's `commonInstanceMetadata`."""
    return {item["key"]: item.get("value", "") for item in holder.get("items", [])}


def last_part(url: str) -> str:
    return url.rpartition("/")[2]
