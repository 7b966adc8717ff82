"""Across nodes: from cabling to topology.conf, and `railyard inspect`."""

import json

import pytest
from builders import controller, gpu_nodes, host, memory, plan
from fabrics import ibnetdiscover_text, rail_optimised
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils.slurm import config
from plugins.module_utils.topology import ibnetdiscover, lldp, topology_conf, tree
from railyard.cli import main

TOPOLOGY = (
    '<system version="1">\n <cpu numaid="0">\n  <pci busid="0000:13:00.0" link_speed="{}"/>\n </cpu>\n</system>\n'
)


def nodes_of_a_valid_tree(lines):
    """Each switch is defined once and has one parent, but for the one root. Returns each leaf's nodes."""
    switches = {}
    for line in lines:
        (_, name), (kind, members) = (part.split("=") for part in line.split())
        assert name not in switches
        switches[name] = (kind, members.split(","))
    children = [child for kind, members in switches.values() if kind == "Switches" for child in members]
    (root,) = set(switches) - set(children)
    assert len(children) == len(set(children)) == len(switches) - 1

    def leaves(name):
        kind, members = switches[name]
        return [members] if kind == "Nodes" else [leaf for child in members for leaf in leaves(child)]

    return sorted(leaves(root))


def files(result, earlier=None):
    known = (memory(earlier).nodes if earlier else {}) | {node["name"]: node for node in result["nodes"]}
    return config.render(known, result["slurm"])


def leaves(result, earlier=None):
    return nodes_of_a_valid_tree(files(result, earlier)["topology.conf"].splitlines()[1:])


def scanned(cabling):
    return {"second_pass": True, "fabric_scan": {"output": ibnetdiscover_text(cabling)}}


def inspect(capsys, kind, path):
    status = main(["inspect", kind, str(path), "--json"])
    return status, json.loads(capsys.readouterr().out)


def test_a_host_on_eight_leaves_has_one_place():
    result = plan(
        [controller(), *gpu_nodes(4)], second=scanned(rail_optimised([["gpu01", "gpu03"], ["gpu02", "gpu04"]]))
    )
    assert leaves(result) == [["gpu01", "gpu03"], ["gpu02", "gpu04"]]
    assert "TopologyPlugin=topology/tree" in files(result)["slurm.conf"]
    assert not result["notices"]


def test_a_miscabled_node_is_named_and_stays_with_its_peers():
    cabling = rail_optimised([["gpu01", "gpu02", "gpu03"], ["gpu04", "gpu05"]])
    cabling["gpu03"][5] = cabling["gpu04"][5]
    result = plan([controller(), *gpu_nodes(5)], second=scanned(cabling))
    assert leaves(result) == [["gpu01", "gpu02", "gpu03"], ["gpu04", "gpu05"]]
    assert [notice.partition(": it has")[0] for notice in result["notices"]] == ["gpu03: It is cabled unlike its peers"]


def test_a_limit_or_a_failed_scan_moves_no_node():
    nodes, cabling = gpu_nodes(4), rail_optimised([["gpu01", "gpu02"], ["gpu03", "gpu04"]])
    first = plan([controller(), *nodes], second=scanned(cabling))
    limited = plan(nodes[3:], memory(first), outside=[controller(), *nodes[:3]], second=scanned(cabling))
    failed = plan(
        [controller(), *nodes], memory(first), second={"second_pass": True, "fabric_scan": {"error": "no SM"}}
    )
    assert files(limited, first) == files(failed, first) == files(first)
    assert "could not be read: no SM" in failed["notices"][0]


def test_places_from_variables_and_from_lldp():
    nodes = [host(f"gpu0{n}", 10 + n, slurm_switches=[f"tor{n // 2}", "spine"]) for n in range(3)]
    nodes.append(host("cpu01", 20, ["cpu_nodes"], gpus=0))
    assert leaves(plan([controller(), *nodes])) == [["cpu01"], ["gpu00", "gpu01"], ["gpu02"]]
    assert "topology.conf" not in files(plan([controller(), *nodes], slurm_topology="none"))
    heard = [
        host(f"gpu0{n}", 10 + n, stack={"lldp_switches": {"ib0": f"tor {n % 2}", "eno1": "mgmt"}}) for n in range(3)
    ]
    assert leaves(plan([controller(), *heard], slurm_topology="lldp")) == [["gpu00", "gpu02"], ["gpu01"]]


def test_nvlink_domains_give_blocks():
    nodes = [host(f"gpu0{n}", 10 + n, nvidia_nvlink_domain=f"rack{n // 2}") for n in range(4)]
    rendered = files(plan([controller(), *nodes]))
    assert "TopologyPlugin=topology/block" in rendered["slurm.conf"]
    assert rendered["topology.conf"].splitlines()[1:] == [
        "BlockName=rack0 Nodes=gpu00,gpu01",
        "BlockName=rack1 Nodes=gpu02,gpu03",
        "BlockSizes=2",
    ]


def test_lldp_in_each_of_its_shapes():
    named, nameless = {"chassis": {"tor1": {"id": {}}}}, {"chassis": {"id": {"type": "mac", "value": "02:00"}}}
    assert lldp.switches_by_interface(json.dumps({"lldp": {"interface": {"eth0": named}}})) == {"eth0": "tor1"}
    both = {"lldp": {"interface": [{"eth0": named}, {"eth1": nameless}]}}
    assert lldp.switches_by_interface(json.dumps(both)) == {"eth0": "tor1", "eth1": "02:00"}
    assert lldp.switches_by_interface('{"lldp": {}}') == lldp.switches_by_interface("") == {}


SWITCHES = st.sampled_from("abcdefghij")


@given(
    st.dictionaries(
        st.sampled_from([f"n{n}" for n in range(9)]), st.sets(SWITCHES, min_size=1, max_size=4), min_size=1
    ),
    st.dictionaries(SWITCHES, st.sets(SWITCHES, max_size=4)),
)
def test_any_cabling_gives_a_tree_with_every_node_once(cabling, links):
    placed = nodes_of_a_valid_tree(topology_conf.tree_lines(tree.place(cabling, links).paths))
    assert sorted(node for leaf in placed for node in leaf) == sorted(cabling)


@given(st.dictionaries(st.sampled_from("uvwxyz"), st.lists(SWITCHES, max_size=4), min_size=1))
def test_paths_that_contradict_each_other_still_give_a_tree(paths):
    assert sorted(node for leaf in nodes_of_a_valid_tree(topology_conf.tree_lines(paths)) for node in leaf) == sorted(
        paths
    )


def test_the_40_switch_capture(captures, capsys):
    path = captures / "fabric/ibnetdiscover-topograph.out"
    fabric = ibnetdiscover.parse(path.read_text())
    assert len(fabric.switch_links) == 40
    placed = nodes_of_a_valid_tree(
        topology_conf.tree_lines(tree.place(fabric.leaves_by_host(), fabric.switch_links).paths)
    )
    hosts = [node for leaf in placed for node in leaf]
    assert len(hosts) == len(set(hosts)) == 120
    assert [name for name in hosts if "dgx" not in name] == ["b11-p1-cufm-02"]  # The fabric's management server.
    status, result = inspect(capsys, "ibnetdiscover", path)
    assert (status, result["hosts"], result["leaf_switches"]) == (0, 120, 31)


@pytest.mark.parametrize("name", ["topograph-bad.out", "p-treydock.out", "p-plafrim.txt"])
def test_output_of_another_shape_is_unknown(captures, capsys, name):
    assert inspect(capsys, "ibnetdiscover", captures / f"fabric/ibnetdiscover-{name}")[0] == 2


def test_inspect_ibnetdiscover(tmp_path, capsys):
    text, path = ibnetdiscover_text(rail_optimised([["a", "b"], ["c"]])), tmp_path / "fabric"
    for saved in (text.encode(), text.replace("\n", "\r\n").encode("utf-16")):
        path.write_bytes(saved)
        assert inspect(capsys, "ibnetdiscover", path) == (
            0,
            {"verdict": "pass", "findings": [], "hosts": 3, "leaf_switches": 16},
        )
    for cut_off in ("", text[: len(text) * 9 // 10]):
        path.write_text(cut_off)
        assert inspect(capsys, "ibnetdiscover", path)[0] == 2
    assert inspect(capsys, "ibnetdiscover", tmp_path / "absent")[0] == 2


@pytest.mark.parametrize(
    ("text", "status", "verdict"),
    [
        (TOPOLOGY.format("32.0 GT/s PCIe"), 0, "pass"),
        (TOPOLOGY.format("32.0 GT/s"), 0, "warn"),
        (TOPOLOGY.format("").replace("\n ", "\n\t"), 1, "fail"),
        (TOPOLOGY.format("")[:-5], 1, "fail"),
        ("\tGPU0\tGPU1\nGPU0\t X \tNV18\n", 1, "fail"),
        ("", 2, "unknown"),
    ],
)
def test_inspect_nccl_topology(tmp_path, capsys, text, status, verdict):
    (tmp_path / "topology.xml").write_text(text)
    outcome, result = inspect(capsys, "nccl-topology", tmp_path / "topology.xml")
    assert (outcome, result["verdict"], bool(result["findings"])) == (status, verdict, verdict != "pass")


def test_the_vendors_topology_files_are_accepted(captures, capsys):
    statuses = {path.name: inspect(capsys, "nccl-topology", path)[0] for path in (captures / "nccl-xml").iterdir()}
    assert {name: status for name, status in statuses.items() if status} == {"azure-ncv4-graph.xml": 2}
