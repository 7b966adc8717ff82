"""Made-up InfiniBand fabrics. A cabling maps each host to the leaf of each adapter; one spine joins the leaves."""

from zlib import crc32


def rail_optimised(units, rails=8):
    return {host: [f"leaf{unit}-{rail}" for rail in range(rails)] for unit, hosts in enumerate(units) for host in hosts}


def ibnetdiscover_text(cabling, guids=None):
    """ibsim reads this format too. `guids` maps a host to the GUIDs of its adapters."""
    ports, descriptions = {}, {}

    def device(kind, description, guid=None):
        name = f"{kind}-{guid or f'{crc32(description.encode()):014x}00'}"
        descriptions[name] = description
        return name

    def connect(one, other):
        near, far = ports.setdefault(one, []), ports.setdefault(other, [])
        near.append(f'"{other}"[{len(far) + 1}]')
        far.append(f'"{one}"[{len(near)}]')

    for leaf in sorted({leaf for leaves in cabling.values() for leaf in leaves}):
        connect(device("S", "spine"), device("S", leaf))
    for host, leaves in cabling.items():
        for rail, leaf in enumerate(leaves):
            connect(device("S", leaf), device("H", f"{host} mlx5_{rail}", guids and guids[host][rail]))
    lines = []
    for name, links in ports.items():
        key, record = ("switchguid", "Switch\t36") if name[0] == "S" else ("caguid", "Ca\t1")
        lines += ["", f"{key}=0x{name[2:]}", f'{record} "{name}"\t\t# "{descriptions[name]}"']
        lines += [f"[{port}]\t{link}" for port, link in enumerate(links, 1)]
    return "\n".join(lines) + "\n"
