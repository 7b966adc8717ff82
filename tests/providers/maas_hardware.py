"""The stand-in's subnets, interfaces and disks, after MAAS's handlers and forms for them.

Of these requests, only create_bond and link_subnet were recorded from a real MAAS.
"""

import itertools
from ipaddress import ip_address, ip_network

from loopback import Answer

GB, MIB = 10**9, 2**20
BOND_DEFAULTS = {"bond_mode": "balance-rr", "bond_miimon": 100, "bond_updelay": 0, "bond_downdelay": 0}
BOND_DEFAULTS |= {"bond_lacp_rate": "fast", "bond_num_grat_arp": 1, "bond_xmit_hash_policy": "layer2"}
# A name, a vendor and Gb/s. The first boots from the network, and the last has no cable.
PORTS = [
    ("eno1", "Intel Corporation", 1),
    ("ens1f0", "Mellanox Technologies", 100),
    ("ens1f1", "Mellanox Technologies", 100),
    ("ens9", "Mellanox Technologies", 400),
]
# A scratch drive comes first, so MAAS's own choice of a boot disk is wrong.
DISKS = [("nvme0n1", "Scratch", 7681), ("nvme1n1", "Boot", 960), ("nvme2n1", "Boot", 960), ("nvme3n1", "Scratch", 7681)]
next_id = itertools.count(100).__next__


def invalid(field, message):
    return Answer(400, {field: [message]})


def by_id(records, wanted, field=None):
    for record in records:
        if str(record["id"]) == str(wanted):
            return record
    if field:
        raise invalid(field, "Select a valid choice. That choice is not one of the available choices.")
    raise Answer(404, "Not Found")


class Network:
    """MAAS's fabrics, VLANs, subnets and address ranges."""

    def __init__(self):
        self.vlans, self.subnets, self.ranges = [], [], []
        self.pxe = self.add_subnet("pxe", "192.0.2.0/24", self.add_vlan(0, 0, dhcp_on=True), "192.0.2.1")
        self.add_subnet("cluster", "198.51.100.0/24", self.add_vlan(1, 0), "198.51.100.1")
        self.add_subnet("storage", "203.0.113.0/24", self.add_vlan(1, 20))
        self.ranges.append({"type": "dynamic", "start_ip": "192.0.2.200", "end_ip": "192.0.2.254"})

    def add_vlan(self, fabric, vid, dhcp_on=False):
        vlan = {"id": next_id(), "vid": vid, "mtu": 1500, "dhcp_on": dhcp_on}
        self.vlans.append(vlan | {"fabric": f"fabric-{fabric}", "fabric_id": fabric})
        return self.vlans[-1]

    def add_subnet(self, name, cidr, vlan, gateway=None):
        self.subnets.append({"id": next_id(), "name": name, "cidr": cidr, "gateway_ip": gateway, "vlan": vlan})
        return self.subnets[-1]

    def range_of(self, address):
        spans = (span for span in self.ranges if ip_address(span["start_ip"]) <= ip_address(address))
        return next((span["type"] for span in spans if ip_address(address) <= ip_address(span["end_ip"])), None)

    def free(self, subnet, taken):
        hosts = (str(host) for host in ip_network(subnet["cidr"]).hosts())
        return (
            host for host in hosts if host not in taken and host != subnet["gateway_ip"] and not self.range_of(host)
        )


def interface(name, kind="physical", **fields):
    record = {"id": next_id(), "name": name, "type": kind, "mac_address": None, "vendor": None, "product": None}
    record |= {"tags": [], "numa_node": 0, "link_connected": True, "interface_speed": 0, "link_speed": 0}
    return (
        record | {"parents": [], "children": [], "vlan": None, "links": [], "discovered": None, "params": ""} | fields
    )


def disk(name, size, **fields):
    record = {"id": next_id(), "name": name, "size": size, "model": None, "serial": None, "id_path": None, "tags": []}
    return record | {"filesystem": None, "partitions": []} | fields


def discover(machine, network):
    """What commissioning finds. It resets the network and the storage."""
    ports = []
    for index, (name, vendor, gbps) in enumerate(machine["_ports"]):
        mac = machine["_mac"] if index == 0 else f"02:{index:02x}{machine['_mac'][5:]}"
        connected = gbps != 400
        speeds = {"interface_speed": gbps * 1000, "link_speed": gbps * 1000 if connected else 0}
        ports.append(interface(name, mac_address=mac, vendor=vendor, link_connected=connected, **speeds))
    ports[0] |= {"vlan": network.pxe["vlan"], "links": [{"id": next_id(), "mode": "auto", "subnet": network.pxe}]}
    disks = [
        disk(name, size * GB + 197_124_096, model=model, serial=f"S{name}") for name, model, size in machine["_disks"]
    ]
    machine |= {"interface_set": ports, "boot_interface": ports[0], "bios_boot_method": machine["_firmware"]}
    machine |= {"physicalblockdevice_set": disks, "boot_disk": disks[0], "commissioning_status_name": "Passed"}
    set_storage_layout(machine, {"storage_layout": "flat"})


def named(machine, name):
    return next(each for each in machine["interface_set"] if each["name"] == name)


def links(machine):
    return [link for each in machine["interface_set"] for link in each["links"]]


def link_up():
    return [{"id": next_id(), "mode": "link_up"}]


def set_mtu(machine, record, mtu):
    """MAAS lowers the MTU of what is built on an interface, and raises that of what it is built on."""
    if mtu is None:
        return
    if int(mtu) < 552:
        raise invalid("mtu", "Ensure this value is greater than or equal to 552.")
    record["params"] = (record["params"] or {}) | {"mtu": int(mtu)}
    for child in (named(machine, name) for name in record["children"]):
        if (child["params"] or {}).get("mtu", 0) > int(mtu):
            set_mtu(machine, child, mtu)
    for parent in (named(machine, name) for name in record["parents"]):
        if (parent["params"] or {}).get("mtu", 0) < int(mtu):
            set_mtu(machine, parent, mtu)


def add_interface(machine, record, parents, mtu):
    if any(each["name"] == record["name"] for each in machine["interface_set"]):
        raise invalid("name", f"Node already has an interface named '{record['name']}'.")
    record |= {"parents": sorted(parent["name"] for parent in parents), "links": link_up(), "numa_node": None}
    machine["interface_set"].append(record)
    for parent in parents:
        parent["children"].append(record["name"])
    set_mtu(machine, record, mtu)
    return record


def create_bond(machine, network, form, parent_ids):
    parents = [by_id(machine["interface_set"], each, "parents") for each in parent_ids]
    vlan = by_id(network.vlans, form["vlan"], "vlan") if "vlan" in form else parents[0]["vlan"]
    if busy := [parent["name"] for parent in parents if parent["children"]]:
        raise invalid("parents", f"Interfaces already in-use: {', '.join(busy)}.")
    if any(parent["vlan"] != vlan for parent in parents):
        raise invalid("parents", "All parents must belong to the same VLAN.")
    params = {key: type(default)(form.get(key, default)) for key, default in BOND_DEFAULTS.items()}
    mac = form.get("mac_address", parents[0]["mac_address"])
    bond = interface(form["name"], "bond", mac_address=mac, vlan=vlan, params=params)
    for parent in parents:
        parent["links"] = []
    return add_interface(machine, bond, parents, form.get("mtu"))


def create_vlan(machine, network, form):
    parent, vlan = by_id(machine["interface_set"], form["parent"], "parent"), by_id(network.vlans, form["vlan"], "vlan")
    if any(named(machine, child)["type"] == "bond" for child in parent["children"]):
        raise invalid("parent", "A VLAN interface can't have a parent that is already in a bond.")
    if vlan["vid"] == 0 or vlan["fabric_id"] != parent["vlan"]["fabric_id"]:
        raise invalid("vlan", "A VLAN interface can only belong to a tagged VLAN on the same fabric as its parent.")
    record = interface(f"{parent['name']}.{vlan['vid']}", "vlan", mac_address=parent["mac_address"], vlan=vlan)
    return add_interface(machine, record, [parent], form.get("mtu"))


def update_interface(machine, network, record, form):
    if "vlan" in form:
        record |= {"vlan": by_id(network.vlans, form["vlan"], "vlan"), "links": link_up()}
    set_mtu(machine, record, form.get("mtu"))
    return record


def delete_interface(machine, record):
    for child in list(record["children"]):
        delete_interface(machine, named(machine, child))
    machine["interface_set"].remove(record)
    for parent in record["parents"]:
        named(machine, parent)["children"].remove(record["name"])


def link_subnet(machine, network, record, form, taken):
    if any(named(machine, child)["type"] == "bond" for child in record["children"]):
        raise invalid("bond", f"Cannot link interface({record['name']}) when interface is in a bond.")
    subnets = [subnet for subnet in network.subnets if record["vlan"] in (None, subnet["vlan"])]
    wanted = next((each["id"] for each in subnets if form["subnet"] == f"cidr:{each['cidr']}"), form["subnet"])
    link = {"id": next_id(), "mode": form["mode"].lower(), "subnet": by_id(subnets, wanted, "subnet")}
    if link["mode"] not in ("auto", "dhcp", "static"):
        raise invalid("mode", f"'{form['mode']}' is not a valid mode.")
    if link["mode"] == "static":
        address = link["ip_address"] = form["ip_address"]
        if ip_address(address) not in ip_network(link["subnet"]["cidr"]) or network.range_of(address) == "dynamic":
            raise invalid("ip_address", "IP address is not in the given subnet, or is inside a dynamic range.")
        if address in taken:
            raise Answer(404, f"IP address {address} is already in use.")
    record["vlan"] = link["subnet"]["vlan"]
    record["links"] = [*(each for each in record["links"] if each["mode"] != "link_up"), link]
    return record


def unlink_subnet(record, form):
    record["links"].remove(by_id(record["links"], form["id"], "id"))
    record["links"] = record["links"] or link_up()
    return record


def set_default_gateway(machine, record, form):
    usable = [link for link in record["links"] if link.get("subnet", {}).get("gateway_ip")]
    machine["default_gateways"]["ipv4"]["link_id"] = by_id(usable, form["link_id"], "link_id")["id"]
    return record


def filesystem(fstype, label=None, mount_point=None):
    return {"fstype": fstype, "label": label, "mount_point": mount_point}


def create_partition(device, size=None, bootable=False):
    room = device["size"] - 5 * MIB - sum(partition["size"] for partition in device["partitions"])
    size = int(size or room) // (4 * MIB) * (4 * MIB)
    if device["filesystem"] or not 0 < size <= room:
        raise invalid("size", "Partition cannot be saved; not enough free space on the block device.")
    device["partitions"].append({"id": next_id(), "size": size, "bootable": bootable, "filesystem": None})
    return device["partitions"][-1]


def set_storage_layout(machine, form):
    disks, layout = machine["physicalblockdevice_set"], form["storage_layout"]
    if layout not in ("flat", "lvm", "blank"):
        raise invalid("storage_layout", f"'{layout}' is not a valid storage_layout.")
    root = by_id(disks, form["root_device"], "root_device") if "root_device" in form else machine["boot_disk"]
    for each in disks:
        each |= {"partitions": [], "filesystem": None}
    machine["virtualblockdevice_set"] = []
    if layout == "blank":
        return
    if machine["bios_boot_method"] == "uefi":
        create_partition(machine["boot_disk"], 512 * MIB, True)["filesystem"] = filesystem("fat32", "efi", "/boot/efi")
    partition = create_partition(root)
    partition["filesystem"] = filesystem("ext4", "root", "/") if layout == "flat" else filesystem("lvm-pv")
    if layout == "lvm":
        volume = disk("vgroot-lvroot", partition["size"] - 4 * MIB, filesystem=filesystem("ext4", "root", "/"))
        machine["virtualblockdevice_set"].append(volume)


def create_raid(machine, form, partition_ids):
    partitions = [partition for each in machine["physicalblockdevice_set"] for partition in each["partitions"]]
    free = [partition for partition in partitions if not partition["filesystem"]]
    members = [by_id(free, each, "partitions") for each in partition_ids]
    if form["level"] not in ("raid-0", "raid-1") or len(members) < 2:
        raise invalid("__all__", "The RAID must have at least 2 raid devices.")
    for member in members:
        member["filesystem"] = filesystem("raid")
    size = min(member["size"] for member in members) - 128 * MIB
    array = disk(form.get("name", "md0"), size if form["level"] == "raid-1" else size * len(members))
    machine["virtualblockdevice_set"].append(array)
    return {"id": next_id(), "level": form["level"], "virtual_device": array}


def format_or_mount(device, operation, form):
    if operation == "format" and device.get("partitions"):
        raise invalid("__all__", "Cannot format block device with a partition table.")
    if operation == "format":
        device["filesystem"] = filesystem(form["fstype"], form.get("label"))
    elif device["filesystem"]:
        device["filesystem"]["mount_point"] = form["mount_point"]
    else:
        raise invalid("__all__", "Cannot mount an unformatted partition or block device.")
    return device
