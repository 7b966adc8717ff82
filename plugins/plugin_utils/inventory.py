"""What all of Railyard's inventory plugins share: options, the cache, and the operator's own rules."""

from __future__ import annotations

import hashlib
import os
from typing import Any, ClassVar

from ansible.errors import AnsibleParserError
from ansible.plugins.inventory import BaseInventoryPlugin, Cacheable, Constructable
from ansible.utils.display import Display

from ..module_utils.errors import Refusal
from ..module_utils.providers.hosts import Listing, SourceHost
from ..module_utils.text import closest
from .variables import plain

RULES = ("compose", "groups", "keyed_groups")


class Source(BaseInventoryPlugin, Constructable, Cacheable):
    NAME: str
    # The arguments that it shares with the provider's modules, which may also come from the environment.
    CONNECTION: ClassVar[dict[str, Any]] = {}

    def fetch(self, options: dict[str, Any]) -> list[SourceHost] | Listing:
        """Return all hosts, or a Listing that says what is missing. The result is cached, so it holds no credential.

        Besides the plugin's own options, `options` has `directory`, the folder of the inventory file.
        """
        raise NotImplementedError

    def verify_file(self, path: str) -> bool:
        word = self.NAME.rpartition(".")[2]
        return bool(super().verify_file(path)) and path.endswith((f"{word}.yml", f"{word}.yaml"))

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        try:
            hosts = self._load(path, use_cache=cache)
        except Refusal as error:
            raise AnsibleParserError(str(error)) from None
        for host in hosts:
            self._add(host)

    def _load(self, path: str, use_cache: bool) -> list[SourceHost]:
        options = self._read_options(path)
        # The options are part of the key, because the environment can point one file at another server.
        digest = hashlib.sha256(repr(sorted(options.items())).encode()).hexdigest()[:12]
        key = f"{self.get_cache_key(path)}_{digest}"
        if use_cache and options.get("cache") and (cached := self._cache.get(key)) is not None:
            return list(cached)
        fetched = self.fetch(options | {"directory": os.path.dirname(path)})
        hosts, warnings = fetched if isinstance(fetched, Listing) else (fetched, [])
        for warning in warnings:
            Display().warning(warning)
        if options.get("cache") and not warnings:
            self._cache[key] = hosts
        return hosts

    def _read_options(self, path: str) -> dict[str, Any]:
        # Ansible would stop at a required option that only the environment has.
        written = dict(self.loader.load_from_file(path, cache="none", trusted_as_template=True) or {})
        inherited = {
            name: os.environ[variable]
            for name, spec in self.CONNECTION.items()
            for variable in spec.get("fallback", (None, []))[1]
            if variable in os.environ
        }
        for name, spec in self.CONNECTION.items():
            if spec.get("required") and not (written.get(name) or inherited.get(name)):
                raise Refusal(f"{path} has no {name}. Set it there, or set {spec['fallback'][1][0]}.")
        self.set_options(direct=inherited | written)
        known = self.get_options()
        for name in written.keys() - known.keys() - {"plugin"}:
            raise Refusal(f"{path} has no option {name}. Did you mean {closest(name, known, 0)}?")
        if known.get("cache"):
            self.load_cache_plugin()
        return {name: plain(self.templar.template(value)) for name, value in known.items() if name not in RULES}

    def _add(self, host: SourceHost) -> None:
        name, strict = host["name"], self.get_option("strict")
        self.inventory.add_host(name)
        for group in host["groups"]:
            self.inventory.add_child(self.inventory.add_group(group), name)
        for variable, value in host["variables"].items():
            self.inventory.set_variable(name, variable, value)
        variables = host["variables"]
        if self.get_option("compose"):
            self._set_composite_vars(self.get_option("compose"), variables, name, strict)
        if self.get_option("groups"):
            self._add_host_to_composed_groups(self.get_option("groups"), variables, name, strict)
        if self.get_option("keyed_groups"):
            self._add_host_to_keyed_groups(self.get_option("keyed_groups"), variables, name, strict)
