"""Debian's real NCCL and RDMA packages, and NCCL's own parser as the judge of our files and our checker."""

import random
import re
from collections import Counter

import hwloc
import pytest
from builders import host

from plugins.module_utils.hardware import sysfs
from plugins.module_utils.topology import nccl_files, nccl_xml, pairing
from railyard.lab.host import hardware
from railyard.lab.hosts import load_profile

# The parser is C++. This calls it by its mangled name, and gives it the logger that it expects.
JUDGE = """
#include <stdio.h>
#include <stdlib.h>
__thread int ncclDebugNoWarn;
void say(void) __asm__("_Z12ncclDebugLog17ncclDebugLogLevelmPKciS1_z");
void say(void) {}
int parse(const char *, void *, int) __asm__("_Z22ncclTopoGetXmlFromFilePKcP7ncclXmli");
int main(int argc, char **argv) {
    int *xml = calloc(64, 1 << 20);
    xml[1] = 256;
    return parse(argv[1], xml, 1) != 0;
}
"""
BUILD = """
mkdir -p /srv/judge; cd /srv/judge
apt-get download -qq libnccl-dev
dpkg-deb --fsys-tarfile libnccl-dev*.deb | tar -xO --wildcards '*/libnccl_static.a' > nccl.a
ar x nccl.a xml.o
gcc -no-pie -o parse /srv/judge.c xml.o -Wl,--unresolved-symbols=ignore-all
rm nccl.a libnccl-dev*.deb
"""
SNIPPETS = [
    "\t",
    "\n",
    " ",
    "\r\n",
    '"',
    "'",
    "<",
    ">",
    "/",
    "=",
    "<!-- a -->",
    "<!--",
    "-->",
    "<x/>",
    "<x>",
    "</pci>",
    "text",
]
SNIPPETS += [
    "\ufeff",
    "\0",
    "a" * 254,
    ' a="1"' * 16,
    '<?xml version="1.0"?>',
    '<pci busid="0000:00:00.0"/>',
    "<nic/>" * 129,
]


@pytest.fixture(scope="module")
def nccl_accepts(cluster, tmp_path_factory):
    cluster.install("gpu01", "gcc libc6-dev")
    cluster.write("gpu01", "/srv/judge.c", JUDGE)
    cluster.root("gpu01", BUILD)

    def judge(texts):
        directory = tmp_path_factory.mktemp("files")
        for number, text in enumerate(texts):
            (directory / f"{number:05}").write_bytes(text.encode())
        cluster.upload("gpu01", directory, f"/srv/judge/{directory.name}")
        each = "timeout 5 ../parse $file && echo yes || echo no"
        script = f"ulimit -c 0; cd /srv/judge/{directory.name}; for file in *; do {each}; done"
        return [word == "yes" for word in cluster.root("gpu01", script).split()]

    return judge


def generated_for(root):
    devices = sysfs.read_devices(root)
    machine = host("n", 1, machine={"gpus": devices.gpus, "adapters": devices.adapters}).machine
    adapters = pairing.compute_adapters(machine)
    groups = {}
    for gpu in devices.gpus:
        near = pairing.nearest(gpu, adapters)
        groups.setdefault(repr(near), nccl_files.Group(max(0, gpu["numa_node"]), [], near)).gpus.append(gpu)
    return [
        nccl_files.from_discovered_tree(machine, adapters),
        nccl_files.from_groups(list(groups.values()), "32.0 GT/s PCIe"),
    ]


def mutations(texts, count):
    chance = random.Random(1)
    for _ in range(count):
        text = chance.choice(texts)
        for _ in range(chance.choice([1, 1, 2, 3])):
            edges = [found.start() for found in re.finditer(r'[<>" \n]', text)] or [0]
            start = chance.choice([chance.choice(edges), chance.randrange(len(text) + 1)])
            end = start + chance.choice([0, 0, 0, 1, 1, 5, 60, len(text)])
            text = text[:start] + chance.choice(["", "", *SNIPPETS]) + text[end:]
        yield text


def compare(texts, nccl_accepts):
    outcomes = Counter()
    for text, theirs in zip(texts, nccl_accepts(texts), strict=True):
        try:
            nccl_xml.parse(text.encode())
        except nccl_xml.Rejected as error:
            assert not theirs or error.rule in nccl_xml.STRICTER, f"{error}\n{text!r}"
            outcomes["stricter" if theirs else "both reject"] += 1
        else:
            assert theirs, repr(text)
            outcomes["both accept"] += 1
    print(dict(outcomes))
    return outcomes


def test_the_real_packages_are_installed(cluster):
    assert "libnccl.so.2 " in cluster.root("gpu02", "ldconfig -p")
    assert all(cluster.host("gpu02").exists(program) for program in ("ibv_devinfo", "ibnetdiscover", "ib_read_bw"))
    assert "NCCL_IB_HCA==mlx5_0:1,mlx5_1:1," in cluster.root("gpu02", "cat /etc/nccl.conf")


def test_our_files_and_mutations_of_them(nccl_accepts, tmp_path):
    hardware.write_sysfs(tmp_path, load_profile(), set())
    ours = generated_for(tmp_path)
    assert compare(ours, nccl_accepts) == {"both accept": 2}
    assert len(compare(list(mutations(ours, 1000)), nccl_accepts)) == 3


def test_the_vendors_files_and_mutations_of_them(nccl_accepts, captures, tmp_path):
    generated = []
    for path in sorted(captures.glob("topology/hwloc-*.xml")):
        hwloc.write_sysfs(path.read_text(), tmp_path / path.stem)
        generated += generated_for(tmp_path / path.stem)
    assert compare(generated, nccl_accepts) == {"both accept": len(generated)}
    vendors = [path.read_text() for path in sorted(captures.glob("nccl-xml/*"))]
    # The one left over is a graph file.
    assert compare(vendors, nccl_accepts) == {"both accept": len(vendors) - 1, "stricter": 1}
    assert len(compare(list(mutations(vendors, 3000)), nccl_accepts)) == 3
