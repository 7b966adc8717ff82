"""Turns hwloc's XML export of a machine back into the sysfs tree that it was read from."""

from xml.etree import ElementTree

from railyard.lab.host.hardware import link, write_files

NETWORK, OPENFABRICS = "2", "3"


def members(mask):
    number = int("".join(word.removeprefix("0x").zfill(8) for word in mask.split(",")), 16)
    return [bit for bit in range(number.bit_length()) if number >> bit & 1]


def as_list(numbers):
    starts = [number for number in numbers if number - 1 not in numbers]
    ends = [number for number in numbers if number + 1 not in numbers]
    return ",".join(f"{start}-{end}" for start, end in zip(starts, ends, strict=True))


def write_sysfs(xml, sysfs):
    def visit(node, parent, numa, package):
        kind = node.get("type")
        if node.get("nodeset"):
            near = members(node.get("nodeset"))
            numa = near[0] if len(near) == 1 else -1
        if kind == "Package":
            package = node.get("os_index")
        elif kind == "NUMANode":
            cpus = as_list(members(node.get("cpuset")))
            write_files(sysfs / f"devices/system/node/node{node.get('os_index')}", cpulist=cpus)
        elif kind == "Core":
            threads = members(node.get("cpuset"))
            for cpu in threads:
                topology = sysfs / f"devices/system/cpu/cpu{cpu}/topology"
                write_files(topology, physical_package_id=package, thread_siblings_list=as_list(threads))
        elif node.get("pci_busid"):
            parent = parent / node.get("pci_busid")
            pci_class, ids = node.get("pci_type").split()[:2]
            vendor, device = (f"0x{part}" for part in ids.strip("[]").split(":"))
            write_files(parent, **{"class": f"0x{pci_class}00"}, vendor=vendor, device=device, numa_node=numa)
            link(sysfs / "bus/pci/devices" / parent.name, parent)
        elif kind == "Bridge":
            parent = sysfs / f"devices/pci{node.get('bridge_pci')[:8].replace('[', '')}"
        elif node.get("osdev_type") in (NETWORK, OPENFABRICS):
            (parent / ("net" if node.get("osdev_type") == NETWORK else "infiniband") / node.get("name")).mkdir(
                parents=True
            )
        for child in node.findall("object"):
            visit(child, parent, numa, package)

    visit(ElementTree.fromstring(xml).find("object"), sysfs / "devices", -1, None)
