"""Makes a machine known to MAAS, and keeps what MAAS needs to drive its BMC."""

from __future__ import annotations

import re
import threading
from collections.abc import Mapping
from typing import Any

from ...errors import Refusal
from ..rack_sheet import Row
from .client import BmcFailure, Maas, Request
from .records import NOT_COMMISSIONED, Machine, Status, macs_of
from .settings import Settings

LOGIN = ("power_address", "power_user", "power_pass")
REFUSED_LOGIN = re.compile(r"password|user|authent|credential|privilege|denied|\b40[13]\b", re.IGNORECASE)


def can_log_in(row: Row, settings: Settings) -> bool:
    return all(_parameters(row, settings)[key] for key in LOGIN)


def _parameters(row: Row, settings: Settings) -> dict[str, Any]:
    login = dict(zip(LOGIN, (row["bmc_address"], settings.bmc_username, settings.bmc_password), strict=True))
    return login | dict(settings.power_parameters)


def _form(power_type: str, parameters: Mapping[str, Any]) -> dict[str, Any]:
    return {"power_type": power_type, **{f"power_parameters_{key}": value for key, value in parameters.items()}}


def _host(address: str | None) -> str:
    """A Redfish address may be a URL."""
    return (address or "").lower().rpartition("://")[2].partition("/")[0].strip("[]")


class Enlister:
    def __init__(self, maas: Maas) -> None:
        self._maas, self._lock = maas, threading.Lock()
        self._ids_by_bmc: dict[str, str] | None = None

    def request(self, row: Row, settings: Settings) -> Request:
        """A machine that has booted from the network before has a record already, under a name that MAAS made up."""
        name, known = row["name"], self._record_of(row, settings)
        if known is None:
            form = {"hostname": name, "mac_addresses": row["mac"], "commission": False}
            form |= {"architecture": settings.architecture or "amd64/generic"}
            return Request("enlist", "machines/", form=form | _form(settings.power_type, _parameters(row, settings)))
        other = known["hostname"]
        if row["mac"] and macs_of(known) and row["mac"] not in macs_of(known):
            raise Refusal(f"MAAS has its BMC for {other}, which has another MAC. Correct the sheet, or delete {other}")
        if known["status"] != Status.NEW:
            what = "MAC" if row["mac"] in macs_of(known) else "BMC"
            raise Refusal(f"MAAS knows its {what} as {other}. Rename that machine, or correct the sheet")
        path = f"machines/{known['system_id']}/"
        return Request(f"enlist, by renaming {other}", path, form={"hostname": name}, method="PUT")

    def _record_of(self, row: Row, settings: Settings) -> Machine | None:
        if row["mac"] and (found := self._maas.machines(mac_address=row["mac"])):
            return found[0]
        # MAAS refuses a MAC that it knows, but would make a second record for a BMC that it knows.
        with self._lock:
            if self._ids_by_bmc is None:
                stored = self._maas.get("machines/", {"op": "power_parameters"})
                self._ids_by_bmc = {_host((each or {}).get("power_address")): key for key, each in stored.items()}
        system_id = self._ids_by_bmc.get(_host(_parameters(row, settings)["power_address"]))
        return self._maas.machine(system_id) if system_id else None


def correction(
    maas: Maas, machine: Machine, row: Row, settings: Settings, failure: BmcFailure | None = None
) -> Request | None:
    """Bring a corrected address, login or parameter to MAAS. `failure` is that of a step that was just tried.

    Commissioning gives an IPMI BMC a login of MAAS's own. So a login that differs is replaced only if it does not work.
    """
    has_login = can_log_in(row, settings)
    if not has_login and not settings.power_parameters:
        return None
    path, wanted = f"machines/{machine['system_id']}/", _parameters(row, settings)
    stored = maas.get(path, {"op": "power_parameters"}) or {}
    is_same_type = machine["power_type"] == settings.power_type
    is_same_login = is_same_type and all(stored.get(key) == wanted[key] for key in ("power_user", "power_pass"))
    is_same_bmc = _host(stored.get("power_address")) == _host(wanted["power_address"])
    if has_login and (not is_same_bmc or (not is_same_login and _is_login_at_fault(maas, machine, failure))):
        return Request(
            "update its BMC's address and login", path, form=_form(settings.power_type, wanted), method="PUT"
        )
    differing = [key for key, value in settings.power_parameters.items() if (stored.get(key) or "") != (value or "")]
    if is_same_type and differing:
        parameters = {key: stored.get(key) for key in LOGIN} | dict(settings.power_parameters)
        description = f"update its BMC's {', '.join(sorted(differing))}"
        return Request(description, path, form=_form(settings.power_type, parameters), method="PUT")
    return None


def _is_login_at_fault(maas: Maas, machine: Machine, failure: BmcFailure | None) -> bool:
    if not machine["power_type"]:
        return True
    if failure is None:
        try:
            return maas.power_state(machine) not in ("on", "off") and machine["status"] in NOT_COMMISSIONED
        except BmcFailure as error:
            failure = error
    # A login that has worked before must outlast a BMC that is only out of reach.
    return machine["status"] in NOT_COMMISSIONED or bool(REFUSED_LOGIN.search(str(failure)))
