"""Together's GPU clusters API. Its SDK is not used, because that repeats a create whose reply was an error."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ...errors import Refusal
from .. import http
from ..hosts import owned_name

ARGUMENTS = {
    "url": http.from_environment("TOGETHER_BASE_URL", default="https://api.together.ai"),
    "api_key": http.from_environment("TOGETHER_API_KEY", required=True, no_log=True),
    "project_id": http.from_environment("TOGETHER_PROJECT_ID"),
    **http.ARGUMENTS,
}
VOLUMES = "clusters/storage/volumes"
OUT_OF_STOCK = "Out of stock"
PAGING = ("has_next", "next_page_token")
Record = dict[str, Any]


class Together(http.Api):
    name = "Together"

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._key, self.project = options["api_key"].strip(), options["project_id"]
        super().__init__(re.sub(r"/v1$", "", options["url"].rstrip("/")) + "/v1/compute", options, [self._key])

    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self._key}"}

    def is_final(self, status: int, body: str) -> bool:
        # What its other conflicts mean is not documented.
        return OUT_OF_STOCK in body if status == 409 else super().is_final(status, body)

    def listing(self, answer: Any, key: str | None = None) -> list[Record]:
        """An empty list may be left out, but then the answer must hold nothing else, such as an error."""
        if isinstance(answer, dict) and answer.keys() <= {key, *PAGING} and answer.get(key) is None:
            return []
        return super().listing(answer, key)

    def regions(self) -> list[Record]:
        return self.listing(self.get("regions"), "regions")

    def cluster(self, name: str) -> Record | None:
        """Railyard's own cluster of that name."""
        return self._only("clusters", "clusters", "cluster_name", [owned_name(name)])

    def find_any(self, name: str) -> Record | None:
        """Also find a cluster that Railyard did not make. Never use this to scale or delete one."""
        return self._only("clusters", "clusters", "cluster_name", [f"railyard-{name}", name])

    def any_cluster(self, name: str) -> Record:
        if found := self.find_any(name):
            return found
        raise Refusal(f"Together has no cluster {name} that this key can see. Check the name and project_id.")

    def volume(self, name: str) -> Record | None:
        return self._only(VOLUMES, "volumes", "volume_name", [owned_name(name)])

    def remediations(self, cluster_id: str) -> list[Record]:
        found, token = [], None
        while True:
            page = self.get(f"clusters/{cluster_id}/instances/-/remediations", {"page_token": token})
            found += self.listing(page, "remediations")
            if not page.get("has_next"):
                return found
            if page.get("next_page_token") in (None, "", token):
                raise Refusal("Together announces more remediations, and gives no way to them. Run this again.")
            token = page["next_page_token"]

    def _only(self, path: str, key: str, field: str, names: list[str]) -> Record | None:
        found = [
            item for item in self.listing(self.get(path, {"projectId": self.project}), key) if item[field] in names
        ]
        if len(found) > 1:
            raise Refusal(
                f"Together has {len(found)} {key} called {' or '.join(names)}. Delete the one that is not meant."
            )
        return next(iter(found), None)


def without_credentials(cluster: Record) -> Record:
    return {key: value for key, value in cluster.items() if key != "kube_config"}


def last_phase(record: Record) -> str:
    phases = sorted(record.get("phase_transitions") or [], key=lambda entry: entry["transition_time"])
    return str(phases[-1]["phase"]) if phases else "unknown"


def live_workers(cluster: Record) -> list[Record]:
    return [node for node in cluster.get("gpu_worker_nodes") or [] if not node.get("deleted_at")]
