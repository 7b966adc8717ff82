"""MAAS's 2.0 API."""

from __future__ import annotations

import re
import time
import uuid
from collections.abc import Mapping
from email.message import Message
from typing import Any
from urllib.parse import quote

from ...errors import Refusal
from .. import http

ARGUMENTS = {
    "url": http.from_environment("MAAS_URL", required=True),
    "api_key": http.from_environment("MAAS_API_KEY", required=True, no_log=True),
    **http.ARGUMENTS,
}
NAMES_PER_REQUEST = 100
# Workload annotations. MAAS clears them when it releases a machine.
CLUSTER, ROLE, RACK, DEPLOYMENT = (f"railyard_{word}" for word in ("cluster", "role", "rack", "deployment"))
Machine = dict[str, Any]


class Maas(http.Api):
    name = "MAAS"

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._key = options["api_key"].strip().split(":")
        if len(self._key) != 3 or not all(self._key):
            raise Refusal("The MAAS API key must have three parts, with colons between them. Copy all of it.")
        # Also takes the address of the web interface, or of the API itself.
        root = re.sub(r"/MAAS(/(r|api)(/.*)?)?$", "", options["url"].strip().rstrip("/"))
        super().__init__(f"{root}/MAAS/api/2.0", options, [*self._key, *(options.get("secrets") or [])])

    def headers(self) -> dict[str, str]:
        consumer, token, secret = self._key
        fields = {"version": "1.0", "signature_method": "PLAINTEXT", "consumer_key": consumer, "token": token}
        fields |= {"signature": f"&{secret}", "nonce": uuid.uuid4().hex, "timestamp": str(int(time.time()))}
        return {"Authorization": "OAuth " + ", ".join(f'oauth_{key}="{quote(value)}"' for key, value in fields.items())}

    def was_turned_away(self, status: int, headers: Message, body: str) -> bool:
        return status == 429 or (status in (409, 503) and "Retry-After" in headers)

    def is_final(self, status: int, body: str) -> bool:
        # Without Retry-After, its 503 means that the addresses are used up or that a BMC failed.
        return status == 503 or super().is_final(status, body)

    def machines(self, **filters: Any) -> list[Machine]:
        return self.listing(self.get("machines/", filters))

    def machines_with(self, key: str, values: list[str]) -> list[Machine]:
        batches = (values[start : start + NAMES_PER_REQUEST] for start in range(0, len(values), NAMES_PER_REQUEST))
        return [machine for batch in batches for machine in self.machines(**{key: batch})]

    def named(self, names: list[str]) -> list[Machine]:
        machines = self.machines_with("hostname", names)
        if missing := set(names) - {machine["hostname"] for machine in machines}:
            raise Refusal(
                f"MAAS has no machine {', '.join(sorted(missing))}, or hides it from this key. Check the names."
            )
        return machines

    def act(
        self, machine: Machine, operation: str, form: Mapping[str, Any] | None = None, repeatable: bool = False
    ) -> Any:
        return self.call(
            "POST", f"machines/{machine['system_id']}/", {"op": operation}, form=form or {}, repeatable=repeatable
        )
