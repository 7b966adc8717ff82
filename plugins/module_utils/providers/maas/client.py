"""MAAS's 2.0 API."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterator, Mapping
from email.message import Message
from typing import Any, NamedTuple, cast

from ...errors import Refusal
from .. import http
from . import signature
from .records import Machine

ARGUMENTS = {
    "url": http.from_environment("MAAS_URL", required=True),
    "api_key": http.from_environment("MAAS_API_KEY", required=True, no_log=True),
    **http.ARGUMENTS,
}
NAMES_PER_REQUEST = 100
FORBIDDEN = "Either this needs an administrator's key, or the machine is locked or another user's"


class Request(NamedTuple):
    """One change in MAAS. The description is an order, such as "create the bond bond0"."""

    description: str
    path: str
    operation: str | None = None
    form: Mapping[str, Any] | None = None
    method: str = "POST"


class BmcFailure(http.Rejected):
    """MAAS could not drive a machine's BMC."""


class Maas(http.Api):
    name = "MAAS"

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._key = signature.parts_of(options["api_key"])
        super().__init__(signature.api_root(options["url"]), options, [*self._key, *(options.get("secrets") or [])])

    def headers(self) -> dict[str, str]:
        return signature.headers(self._key)

    def was_turned_away(self, status: int, headers: Message, body: str) -> bool:
        if status >= 500 and "Retry-After" not in headers and re.search(r"\bBMC\b|\b[Pp]ower\b", body):
            # MAAS has put the machine's state back. More attempts with a wrong password could lock the BMC's account.
            raise BmcFailure(self._scrub(" ".join(body.split()))[:700], status)
        return status == 429 or (status in (409, 503) and "Retry-After" in headers)

    def is_final(self, status: int, body: str) -> bool:
        # Without Retry-After, its 503 means that the addresses are used up.
        return status == 503 or super().is_final(status, body)

    def call(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        body: Any = None,
        form: Mapping[str, Any] | None = None,
        repeatable: bool = False,
    ) -> Any:
        """Add a cause to an error where MAAS gives none."""
        try:
            return super().call(method, path, query, body, form, repeatable)
        except http.Rejected as error:
            if error.status == 403:
                error.args = (f"{str(error).strip()} {FORBIDDEN}",)
            elif "Expired timestamp" in str(error):
                error.args = (f"{error}. The clocks of this machine and of MAAS differ. Set them",)
            raise

    def send(self, request: Request) -> Any:
        query = {"op": request.operation} if request.operation else None
        form = None if request.method == "DELETE" else request.form or {}
        return self.call(request.method, request.path, query, form=form)

    def send_once(self, request: Request, has_happened: Callable[[], bool]) -> None:
        """When the reply is lost, look at MAAS, and repeat the request only if it was not carried out."""
        for attempt in range(1, http.ATTEMPTS + 1):
            try:
                self.send(request)
            except http.OutcomeUnknown:
                # set_boot_disk always ends here, because it answers with a plain OK in place of JSON.
                if has_happened():
                    return
                time.sleep(self.poll_seconds)
                if has_happened():
                    return
                if attempt == http.ATTEMPTS:
                    raise
            else:
                return

    def machine(self, system_id: str) -> Machine:
        return cast(Machine, self.get(f"machines/{system_id}/"))

    def machines(self, **filters: Any) -> list[Machine]:
        return cast(list[Machine], self.listing(self.get("machines/", filters)))

    def machines_with(self, key: str, values: list[str], **filters: Any) -> list[Machine]:
        return [machine for batch in _batches(values) for machine in self.machines(**{key: batch}, **filters)]

    def named(self, names: list[str]) -> list[Machine]:
        machines = self.machines_with("hostname", names)
        if missing := set(names) - {machine["hostname"] for machine in machines}:
            raise Refusal(
                f"MAAS has no machine {', '.join(sorted(missing))}, or hides it from this key. Check the names."
            )
        return machines

    def power_state(self, machine: Machine) -> str:
        """Ask the BMC itself."""
        return str(self.get(f"machines/{machine['system_id']}/", {"op": "query_power_state"})["state"])

    def act(
        self, machine: Machine, operation: str, form: Mapping[str, Any] | None = None, repeatable: bool = False
    ) -> Any:
        return self.call(
            "POST", f"machines/{machine['system_id']}/", {"op": operation}, form=form or {}, repeatable=repeatable
        )


def _batches(values: list[str]) -> Iterator[list[str]]:
    return (values[start : start + NAMES_PER_REQUEST] for start in range(0, len(values), NAMES_PER_REQUEST))
