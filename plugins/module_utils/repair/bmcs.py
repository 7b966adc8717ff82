"""A server's power, through IPMI, Redfish or MAAS. No password reaches a command line or a message."""

from __future__ import annotations

import base64
import http.client
import json
import re
import ssl
from collections.abc import Mapping
from typing import Any, Protocol
from urllib.parse import urlsplit

from .. import programs
from ..errors import Refusal
from ..providers.maas import signature
from .settings import Bmc

ANSWER_SECONDS = 60


class Driver(Protocol):
    """Every method raises Refusal when it gets no clear answer."""

    def is_on(self) -> bool: ...

    def switch(self, on: bool) -> None:
        """Cuts or restores the power, and does not wait for that."""

    def serial(self) -> str: ...

    def events(self) -> str:
        """What the BMC has on record, to keep as evidence."""


class Ipmi:
    def __init__(self, bmc: Bmc, password: str) -> None:
        host, _, port = bmc["address"].partition(":")
        self._argv = ["ipmitool", "-I", "lanplus", "-H", host, "-p", port or "623", "-U", bmc["user"], "-E"]
        if bmc["cipher_suite"] is not None:
            self._argv += ["-C", str(bmc["cipher_suite"])]
        self._password = password

    def is_on(self) -> bool:
        return _is_on(self._ask("chassis", "power", "status").strip().removeprefix("Chassis Power is "))

    def switch(self, on: bool) -> None:
        self._ask("chassis", "power", "on" if on else "off")

    def serial(self) -> str:
        found = re.search(r"(?:Product|Chassis) Serial *: *(\S+)", self._ask("fru", "print", "0"))
        return found[1] if found else ""

    def events(self) -> str:
        return self._ask("sel", "list")

    def _ask(self, *words: str) -> str:
        return programs.output_of([*self._argv, *words], ANSWER_SECONDS, {"IPMI_PASSWORD": self._password})


class Redfish:
    def __init__(self, bmc: Bmc, password: str) -> None:
        self._bmc = bmc
        self._headers = {"Authorization": "Basic " + base64.b64encode(f"{bmc['user']}:{password}".encode()).decode()}
        self._path = f"/redfish/v1/Systems/{bmc['system']}" if bmc["system"] else ""

    def is_on(self) -> bool:
        # It has power until it is wholly off.
        return _is_on(str(self._system().get("PowerState")).replace("PoweringOn", "On").replace("PoweringOff", "On"))

    def switch(self, on: bool) -> None:
        target = self._system().get("Actions", {}).get("#ComputerSystem.Reset", {}).get("target")
        body = {"ResetType": "On" if on else "ForceOff"}
        _request(self._bmc, "POST", target or f"{self._path}/Actions/ComputerSystem.Reset", self._headers, body)

    def serial(self) -> str:
        return str(self._system().get("SerialNumber") or "")

    def events(self) -> str:
        return json.dumps(self._system(), indent=1)

    def _system(self) -> dict[str, Any]:
        if not self._path:
            members = _request(self._bmc, "GET", "/redfish/v1/Systems", self._headers).get("Members", [])
            paths = [str(member.get("@odata.id")) for member in members]
            if len(paths) != 1:
                raise Refusal(f"the BMC lists {len(paths)} systems ({', '.join(paths)}). Set repair_bmc_system.")
            self._path = paths[0].rstrip("/")
        return _request(self._bmc, "GET", self._path, self._headers)


class Maas:
    def __init__(self, bmc: Bmc, api_key: str) -> None:
        self._bmc, self._key = bmc, signature.parts_of(api_key)
        self._path = f"{urlsplit(signature.api_root(bmc['address'])).path}/machines/{bmc['system']}/"

    def is_on(self) -> bool:
        return _is_on(str(self._ask("GET", "?op=query_power_state").get("state")))

    def switch(self, on: bool) -> None:
        # On a machine that is only allocated, power_on would install MAAS's default image.
        if (status := self._ask("GET", "").get("status_name")) != "Deployed":
            raise Refusal(f"MAAS has it as {status}, not as Deployed.")
        self._ask("POST", "?op=power_on" if on else "?op=power_off")

    def serial(self) -> str:
        return str(self._ask("GET", "").get("hardware_info", {}).get("system_serial") or "")

    def events(self) -> str:
        return ""

    def _ask(self, method: str, query: str) -> dict[str, Any]:
        return _request(self._bmc, method, self._path + query, signature.headers(self._key))


def driver(bmc: Bmc, password: str) -> Driver:
    if bmc["type"] == "ipmi":
        return Ipmi(bmc, password)
    return Redfish(bmc, password) if bmc["type"] == "redfish" else Maas(bmc, password)


def _is_on(word: str) -> bool:
    if word.lower() not in ("on", "off"):
        raise Refusal(f"the BMC gives the power state {word[:50]!r}.")
    return word.lower() == "on"


def _request(bmc: Bmc, method: str, path: str, headers: Mapping[str, str], body: object = None) -> dict[str, Any]:
    """It uses no proxy and follows no redirect, so the credentials reach this one address."""
    url = urlsplit(bmc["address"])
    try:
        if url.scheme == "https":
            context = ssl.create_default_context(cadata=bmc["certificate"] or None)
            if bmc["certificate"]:
                # A BMC's own certificate seldom names its address, or meets the stricter rules.
                context.check_hostname, context.verify_flags = False, ssl.VERIFY_X509_PARTIAL_CHAIN
            connection: http.client.HTTPConnection = http.client.HTTPSConnection(
                url.netloc, timeout=ANSWER_SECONDS, context=context
            )
        else:
            connection = http.client.HTTPConnection(url.netloc, timeout=ANSWER_SECONDS)
        try:
            kind = "application/x-www-form-urlencoded" if body is None else "application/json"
            connection.request(
                method,
                path,
                None if body is None else json.dumps(body),
                {**headers, "Content-Type": kind, "User-Agent": "railyard (repair service)"},
            )
            response = connection.getresponse()
            data = response.read()
        finally:
            connection.close()
        if response.status >= 300:
            raise Refusal(f"{url.netloc} answered {response.status} {response.reason}.")
        return dict(json.loads(data)) if method == "GET" else {}
    except ssl.SSLCertVerificationError:
        raise Refusal(f"the certificate of {url.netloc} is not trusted. Set repair_bmc_certificate.") from None
    except (OSError, ValueError, TypeError, http.client.HTTPException) as error:
        raise Refusal(f"{url.netloc} gave no whole answer ({error}).") from None
