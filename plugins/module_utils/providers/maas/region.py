"""What a MAAS offers to all machines: the key's user, images and subnets. Each is asked for once, when first needed."""

from __future__ import annotations

import ipaddress
from functools import cached_property
from typing import NamedTuple, cast

from ...errors import Refusal, some_of
from .client import Maas
from .records import Subnet, Vlan


class User(NamedTuple):
    name: str
    is_refused_admin_work: bool


class Image(NamedTuple):
    """One boot resource, such as ubuntu, noble, amd64 and hwe-24.04."""

    system: str
    release: str
    cpu: str
    kernel: str

    def answers_to(self, series: str) -> bool:
        """MAAS also takes ubuntu/noble, 24.04, a system's name alone, and the start of another system's release."""
        release = series.rpartition("/")[2]
        if self.system == "ubuntu":
            return release in (self.release, self.system) or self.kernel == f"ga-{release}"
        return self.release.startswith(release) or release == self.system


class Region:
    def __init__(self, maas: Maas) -> None:
        self.maas = maas

    @cached_property
    def user(self) -> User:
        record = self.maas.get("users/", {"op": "whoami"})
        if not isinstance(record, dict) or not record.get("username"):
            raise Refusal("MAAS does not say whose key this is. Check its address.")
        # With external authentication, the record does not show what the user may do.
        return User(record["username"], not record.get("is_superuser") and record.get("is_local", True))

    @cached_property
    def images(self) -> list[Image]:
        images = []
        for resource in self.maas.listing(self.maas.get("boot-resources/")):
            system, _, release = resource["name"].rpartition("/")
            cpu, _, kernel = resource["architecture"].partition("/")
            images.append(Image(system or "custom", release, cpu, kernel))
        return images

    def images_of(self, series: str) -> list[Image]:
        named = {(image.system, image.release) for image in self.images if image.answers_to(series)}
        return [image for image in self.images if (image.system, image.release) in named]

    @cached_property
    def subnets(self) -> list[Subnet]:
        return cast(list[Subnet], self.maas.listing(self.maas.get("subnets/")))

    def subnet(self, name_or_cidr: str) -> Subnet:
        try:
            cidr = str(ipaddress.ip_network(name_or_cidr, strict=False))
        except ValueError:
            cidr = None
        for subnet in self.subnets:
            if subnet["cidr"] == cidr or subnet["name"] == name_or_cidr:
                return subnet
        known = some_of([subnet["cidr"] for subnet in self.subnets]) or "none"
        raise Refusal(f"MAAS has no subnet {name_or_cidr}; it has {known}. Add it there, or correct the setting.")

    def untagged_vlan(self, fabric_id: int) -> Vlan:
        return min((vlan for vlan in self._vlans if vlan["fabric_id"] == fabric_id), key=lambda vlan: vlan["id"])

    @cached_property
    def _vlans(self) -> list[Vlan]:
        return [vlan for fabric in self.maas.listing(self.maas.get("fabrics/")) for vlan in fabric["vlans"]]
