"""Compares a machine's storage with its `disks`, and gives the requests that would make them agree.

The system's disks are the only ones that get a partition. All others stay blank, for the role `scratch`.
"""

from __future__ import annotations

from collections.abc import Iterator

from .client import Request
from .records import Disk, Filesystem, Machine, Partition
from .settings import Disks

# The size that MAAS's own layouts give it.
EFI_BYTES = 512 * 2**20


def corrections(machine: Machine, wanted: Disks | None) -> list[Request]:
    """Only the first can be sent as it is, because later ones may need an id that it creates."""
    if wanted is None:
        return []
    disks = wanted.system.choose(machine, "disks.system", 2 if wanted.layout == "raid1" else 1)
    boot_id = machine["boot_disk"]["id"] if machine["boot_disk"] else None
    disks.sort(key=lambda disk: disk["id"] != boot_id)
    requests = []
    if disks[0]["id"] != boot_id:
        requests.append(Request(f"boot from {disks[0]['name']}", _path(machine, disks[0]), "set_boot_disk"))
    if wanted.layout == "raid1":
        requests += _mirror(machine, disks)
    elif not _has_layout(machine, disks[0], wanted.layout):
        description = f"put the {wanted.layout} layout on {disks[0]['name']}, and leave the other disks blank"
        requests.append(_set_layout(machine, description, wanted.layout, root_device=disks[0]["id"]))
    return requests


def _has_layout(machine: Machine, disk: Disk, layout: str) -> bool:
    mounts = {_mount_point(partition["filesystem"]) for partition in disk["partitions"]}
    if not _others_are_blank(machine, [disk]) or (_boots_by_uefi(machine) and "/boot/efi" not in mounts):
        return False
    if layout == "flat":
        return "/" in mounts
    has_volume = any(_type(partition["filesystem"]) == "lvm-pv" for partition in disk["partitions"])
    return has_volume and any(_mount_point(each["filesystem"]) == "/" for each in machine["virtualblockdevice_set"])


def _mirror(machine: Machine, disks: list[Disk]) -> Iterator[Request]:
    """MAAS has no layout for RAID, so this builds one. A run that was interrupted goes on where it stopped."""
    names = " and ".join(disk["name"] for disk in disks)
    if not _is_mirror_so_far(machine, disks):
        yield _set_layout(machine, f"clear the layout, for RAID 1 on {names}", "blank")
        return
    members = []
    for disk in disks:
        partitions, path = _partitions(disk), f"{_path(machine, disk)}partitions/"
        if _boots_by_uefi(machine):
            if not partitions:
                form = {"size": EFI_BYTES, "bootable": True}
                yield Request(f"create the EFI partition on {disk['name']}", path, form=form)
                return
            efi = partitions.pop(0)
            # The address of one partition has no closing slash.
            efi_path = f"{_path(machine, disk)}partition/{efi['id']}"
            mount_point = "/boot/efi" if disk is disks[0] else None
            yield from _filesystem(f"the EFI partition on {disk['name']}", efi_path, efi, "fat32", "efi", mount_point)
        if not partitions:
            yield Request(f"create the system's partition on {disk['name']}", path)
            return
        members.append(partitions[0]["id"])
    if not machine["virtualblockdevice_set"]:
        raid = {"name": "md0", "level": "raid-1", "partitions": members}
        yield Request(f"create RAID 1 on {names}", f"nodes/{machine['system_id']}/raids/", form=raid)
        return
    array = machine["virtualblockdevice_set"][0]
    yield from _filesystem(array["name"], _path(machine, array), array, "ext4", "root", "/")


def _is_mirror_so_far(machine: Machine, disks: list[Disk]) -> bool:
    """Whether all that exists is a part of the mirror, so that nothing has to be undone."""
    members: list[Partition] = []
    for disk in disks:
        partitions = _partitions(disk)
        if partitions and _boots_by_uefi(machine):
            efi = partitions.pop(0)
            mount_point = "/boot/efi" if disk is disks[0] else None
            if efi["size"] != EFI_BYTES or not _may_become(efi["filesystem"], "fat32", mount_point):
                return False
        if disk["filesystem"] or len(partitions) > 1:
            return False
        members += partitions
    types, arrays = [_type(member["filesystem"]) for member in members], machine["virtualblockdevice_set"]
    if not _others_are_blank(machine, disks) or not arrays:
        return _others_are_blank(machine, disks) and not any(types)
    # The machine's record does not give the level. Of two disks, only RAID 1 is no larger than one of them.
    return (
        (len(arrays), types) == (1, ["raid", "raid"])
        and arrays[0]["size"] <= min(member["size"] for member in members)
        and not arrays[0]["partitions"]
        and _may_become(arrays[0]["filesystem"], "ext4", "/")
    )


def _filesystem(
    name: str, path: str, device: Disk | Partition, kind: str, label: str, mount_point: str | None
) -> Iterator[Request]:
    if device["filesystem"] is None:
        yield Request(f"format {name} as {kind}", path, "format", {"fstype": kind, "label": label})
    if mount_point != _mount_point(device["filesystem"]):
        yield Request(f"mount {name} on {mount_point}", path, "mount", {"mount_point": mount_point})


def _set_layout(machine: Machine, description: str, layout: str, root_device: int | None = None) -> Request:
    form = {"storage_layout": layout, "root_device": root_device}
    return Request(description, f"machines/{machine['system_id']}/", "set_storage_layout", form)


def _others_are_blank(machine: Machine, disks: list[Disk]) -> bool:
    others = (disk for disk in machine["physicalblockdevice_set"] if disk not in disks)
    return not any(disk["partitions"] or disk["filesystem"] for disk in others)


def _may_become(filesystem: Filesystem | None, kind: str, mount_point: str | None) -> bool:
    return _type(filesystem) in (None, kind) and _mount_point(filesystem) in (None, mount_point)


def _boots_by_uefi(machine: Machine) -> bool:
    return machine["bios_boot_method"] == "uefi"


def _partitions(disk: Disk) -> list[Partition]:
    return sorted(disk["partitions"], key=lambda partition: partition["id"])


def _type(filesystem: Filesystem | None) -> str | None:
    return filesystem["fstype"] if filesystem else None


def _mount_point(filesystem: Filesystem | None) -> str | None:
    return filesystem["mount_point"] or None if filesystem else None


def _path(machine: Machine, disk: Disk) -> str:
    return f"nodes/{machine['system_id']}/blockdevices/{disk['id']}/"
