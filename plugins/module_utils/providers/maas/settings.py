"""A machine's settings: the module's own options, then those of its roles, then those given for it by name."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from ...errors import Finding, Refusal, describe
from ..hosts import groups_of_roles
from ..rack_sheet import Row
from . import network_settings
from .fields import Fields, mapping
from .network_settings import Connection
from .rules import DiskRule

OPTIONS = (
    *("bmc_username", "bmc_password", "power_type", "power_parameters", "skip_bmc_config", "hardware_tests"),
    *("architecture", "distro_series", "kernel", "kernel_arguments", "user_data", "network", "disks"),
)
# How many levels of a setting are merged key by key. Anything below them, such as a rule, is replaced whole.
MERGED_LEVELS = {"network": 2, "disks": 1, "power_parameters": 1}
POWER_PARAMETERS = {
    "ipmi": (
        *("power_address", "power_driver", "power_boot_type", "power_off_mode", "cipher_suite_id"),
        *("privilege_level", "k_g", "workaround_flags", "mac_address"),
    ),
    "redfish": ("power_address", "node_id"),
}
LAYOUTS = ("flat", "lvm", "raid1")
Layer = dict[str, Any]


@dataclass(frozen=True)
class Disks:
    system: DiskRule
    layout: str


@dataclass(frozen=True)
class Settings:
    bmc_username: str | None
    bmc_password: str | None = field(repr=False)
    power_type: str
    power_parameters: Mapping[str, str | list[str]] = field(repr=False)
    skip_bmc_config: bool
    # None leaves the choice to MAAS. An empty list runs no test.
    hardware_tests: list[str] | None
    architecture: str | None
    distro_series: str
    kernel: str | None
    kernel_arguments: str
    user_data: str | None = field(repr=False)
    network: list[Connection]
    disks: Disks | None

    @property
    def secrets(self) -> list[str]:
        return [secret for secret in (self.bmc_password, self.power_parameters.get("k_g")) if isinstance(secret, str)]


class Layers:
    """The settings as the operator wrote them."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._common: Layer = {key: options[key] for key in OPTIONS}
        self._by_role = [(_groups(role), layer) for role, layer in _layers("by_role", options["by_role"])]
        self._by_machine = [(name.lower(), layer) for name, layer in _layers("by_machine", options["by_machine"])]
        self._by_name = dict(self._by_machine)
        self._by_pattern = [(name, layer) for name, layer in self._by_machine if set(name) & set("*?[")]

    def address_columns(self) -> set[str]:
        layers = [self._common, *(layer for _, layer in [*self._by_role, *self._by_machine])]
        return {column for layer in layers for column in network_settings.columns_named(layer.get("network"))}

    def for_each(self, rows: list[Row]) -> dict[str, Settings]:
        """Raise one Refusal that names every machine with a mistake in its settings."""
        names = {row["name"] for row in rows}
        problems = [
            Finding("", f"by_machine has {pattern}, which the rack sheet lacks", "Correct one of them.")
            for pattern, _ in self._by_machine
            if pattern not in names and not any(fnmatchcase(name, pattern) for name in names)
        ]
        settings = {}
        for row in rows:
            try:
                settings[row["name"]] = _read(self._merged(row), row)
            except Refusal as error:
                problems.append(error.about(row["name"]))
        problems += _addresses_given_twice(settings)
        if problems:
            raise Refusal("\n".join(["The settings have mistakes, so nothing was sent:", *describe(problems)[:30]]))
        return settings

    def _merged(self, row: Row) -> Layer:
        roles = [layer for groups, layer in self._by_role if groups & set(row["roles"])]
        patterns = [layer for pattern, layer in self._by_pattern if fnmatchcase(row["name"], pattern)]
        own = self._by_name.get(row["name"], {})
        merged = _merge([self._common, *roles, *patterns, own])
        # No role outranks another, and neither does a pattern. So the result must not depend on which comes last.
        others = [_merge([self._common, *roles, last, *patterns, own]) for last in roles[:-1]]
        others += [_merge([self._common, *roles, *patterns, last, own]) for last in patterns[:-1]]
        if disputed := [key for key in OPTIONS if any(other[key] != merged[key] for other in others)]:
            raise Refusal(
                f"two of its roles, or two patterns in by_machine, disagree on {', '.join(disputed)}."
                " Settle it under the machine's own name in by_machine."
            )
        return merged


def _layers(path: str, value: Any) -> list[tuple[str, Layer]]:
    layers = [(key, mapping(f"{path}.{key}", layer)) for key, layer in mapping(path, value).items()]
    for key, layer in layers:
        Fields(f"{path}.{key}", layer, OPTIONS)
    return layers


def _groups(roles: str) -> set[str]:
    try:
        return set(groups_of_roles(roles))
    except Refusal as error:
        raise Refusal(f"In by_role, {error}") from None


def _merge(layers: Iterable[Layer]) -> Layer:
    merged: Layer = {}
    for layer in layers:
        merged |= {key: _override(merged.get(key), value, MERGED_LEVELS.get(key, 0)) for key, value in layer.items()}
    return merged


def _override(below: Any, above: Any, levels: int) -> Any:
    if not (levels and isinstance(below, Mapping) and isinstance(above, Mapping)):
        return above
    return {**below, **{key: _override(below.get(key), value, levels - 1) for key, value in above.items()}}


def _read(merged: Layer, row: Row) -> Settings:
    given = Fields("", merged, OPTIONS)
    power_type = given.text("power_type", POWER_PARAMETERS) or "ipmi"
    architecture, tests = given.text("architecture"), given.words("hardware_tests", ",")
    if architecture and "/" not in architecture:
        architecture += "/generic"
    return Settings(
        bmc_username=given.text("bmc_username"),
        bmc_password=given.text("bmc_password"),
        power_type=power_type,
        power_parameters=_power_parameters(merged["power_parameters"], power_type),
        skip_bmc_config=bool(given.flag("skip_bmc_config")),
        hardware_tests=[] if tests == ["none"] else tests,
        architecture=architecture,
        distro_series=given.text("distro_series") or "noble",
        kernel=given.text("kernel"),
        kernel_arguments=" ".join(given.words("kernel_arguments", r"\s") or []),
        user_data=given.text("user_data"),
        network=network_settings.read(merged["network"], row["addresses"]),
        disks=_disks(merged["disks"]),
    )


def _power_parameters(value: Any, power_type: str) -> dict[str, str | list[str]]:
    """Those of the other power type are left out, so that one default can serve a rack that has both."""
    given = Fields("power_parameters", value, sorted({key for keys in POWER_PARAMETERS.values() for key in keys}))
    parameters: dict[str, str | list[str]] = {}
    for key in given.values.keys() & POWER_PARAMETERS[power_type]:
        if key == "workaround_flags":
            parameters[key] = given.words(key, ",") or []
        elif key in ("cipher_suite_id", "node_id"):
            parameters[key] = str(given.values[key])
        else:
            parameters[key] = given.text(key) or ""
    return parameters


def _disks(value: Any) -> Disks | None:
    given = Fields("disks", value, ("system", "layout"))
    if not given.values:
        return None
    if "system" not in given.values:
        raise Refusal("disks has no rule for the system's disk. Add one, such as system: {smallest: true}.")
    return Disks(DiskRule.read("disks.system", given.values["system"]), given.text("layout", LAYOUTS) or "flat")


def _addresses_given_twice(settings: Mapping[str, Settings]) -> list[Finding]:
    users: dict[str, list[str]] = {}
    for name, own in settings.items():
        for connection in own.network:
            if connection.fixed_address:
                users.setdefault(connection.fixed_address, []).append(name)
    return [
        Finding(name, f"the address {address} is given more than once", "Give each interface its own.")
        for address, names in users.items()
        if len(names) > 1
        for name in names
    ]
