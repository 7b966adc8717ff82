"""Small clusters for the planner."""

import base64
import copy

from plugins.plugin_utils.planner import make_plan
from plugins.plugin_utils.planning import schema
from plugins.plugin_utils.planning.inputs import Host, Inputs, StoredState
from plugins.plugin_utils.planning.mounts import paths_to_examine
from plugins.plugin_utils.variables import specs

# Without these, every plan would warn of missing checksums and of no shared volume.
QUIET = {"enroot_enabled": False, "storage_mounts": [{"path": "/shared", "type": "external"}]}
STACK = {
    "driver_choice": None,
    "has_nvidia_smi": True,
    "driver_modules": "open",
    "counters_restricted": False,
    "fabric_incomplete": False,
    "packages": {},
    "ofed_loaded": False,
    "newest_kernel": None,
    "apt_urls": [],
    "active_adapters": [],
    "lldp_switches": {},
    "cached_files": [],
}


def public_key(seed=b"k"):
    return "ssh-ed25519 " + base64.b64encode(b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + seed * 32).decode() + " comment"


def settings(**values):
    problems = []
    result = {name: schema.normalise(name, values.get(name), spec, problems) for name, spec in specs().items()}
    assert not problems
    assert values.keys() <= result.keys()
    return copy.deepcopy(result)


def status(name, address, **changes):
    return {
        "hostname": name,
        "boot_id": f"boot-{address}",
        "clock": 0.0,
        "free_mib": {"/": 90000, "/var": 90000},
        "var_is_separate": False,
        "addresses": {address: "eno1"},
        "default_address": address,
        "user_ids": {"root": [0, 0]},
        "group_ids": {"root": 0},
        "sudo_user": "ops",
        "has_systemd": True,
        "time_daemon": None,
        "slurm_version": None,
        "slurm_is_schedmd": False,
        "slurm_running": False,
        "cluster_id": None,
    } | changes


def storage(variables, points=None, **changes):
    empty = {"mounted": None, "answers": True, "is_link": False, "has_files": False}
    paths = paths_to_examine(variables, [{"path": "/home"}, {"path": "/data"}])
    return {
        "points": {path: empty | (points or {}).get(path, {}) for path in paths},
        "in_use": False,
        "has_weka": False,
        "own_units": [],
        "scratch_problems": [],
        "scratch_exists": False,
        "cores": [[core, core + 112] for core in range(112)],
    } | changes


def host(
    name,
    number,
    groups=("gpu_nodes",),
    gpus=8,
    adapters=8,
    machine=None,
    state=None,
    stack=None,
    disks=None,
    **variables,
):
    def device(index, **more):
        return {"bus_id": f"0000:{index:02x}:00.0", "numa_node": 0, "pci_path": [], **more}

    def adapter(index):
        names = {"rdma_name": f"mlx5_{index}", "guid": f"{number:08x}{index:08x}", "interface": f"ib{index}"}
        return device(64 + index, vendor="15b3", device_id="1021", kind="infiniband", manages_nvlink=False, **names)

    variables = QUIET | variables
    address = f"192.0.2.{number}"
    hardware = {
        "machine_id": f"id-{number}",
        "os": "debian",
        "os_version": "13",
        "kernel": "6.12",
        "architecture": "x86_64",
        "cpu": {"model": "x", "sockets": 2, "cores": 112, "threads": 224},
        "memory_mib": 2_064_000,
        "virtual": False,
        "secure_boot": False,
        "numa_cpus": {},
        "numa_sockets": {},
        "gpus": [device(i, vendor="10de", device_id="2330", minor=i, uuid=None, name=None) for i in range(gpus)],
        "nvswitches": 0,
        "adapters": [adapter(i) for i in range(adapters)],
        "driver_version": "580.1",
    }
    return Host(
        inventory_name=name,
        groups=list(groups),
        connection_address=address,
        remote_user="ops",
        settings=settings(**variables),
        machine=hardware | (machine or {}),
        status=status(name, address, **(state or {})),
        stack=STACK | (stack or {}),
        storage=storage(settings(**variables), **(disks or {})),
        topology_file=None,
        package_files={"enroot": [], "pyxis": []},
        driver_error=None,
        clock_offset=[0.0, 1.0],
    )


def bare_host(name="gpu01", number=11, device_id="2330", machine=None, stack=None, **options):
    """A GPU node without a driver."""
    no_driver = {"has_nvidia_smi": False, "driver_modules": None} | (stack or {})
    node = host(name, number, machine={"driver_version": None} | (machine or {}), stack=no_driver, **options)
    node.driver_error = "nvidia-smi: No such file or directory"
    for gpu in node.machine["gpus"]:
        gpu |= {"minor": None, "device_id": device_id}
    return node


def controller(**options):
    return host("ctl", 1, ["slurm_controller"], gpus=0, adapters=0, **options)


def gpu_nodes(count, **options):
    return [host(f"gpu{number:02}", 10 + number, **options) for number in range(1, count + 1)]


def memory(earlier=None, **state):
    """The controller after the run that was planned as `earlier`."""
    cluster = earlier and {
        "format": 1,
        "id": "ours",
        "defaults": 2,
        "name": earlier["slurm"]["cluster_name"],
        "user_ids": {user["name"]: [user["uid"], user["gid"]] for user in earlier["users"]},
        "group_ids": {group["name"]: group["gid"] for group in earlier["groups"]},
    }
    nodes = {node["name"]: node for node in earlier["nodes"]} if earlier else {}
    return StoredState(cluster, nodes, bool(earlier), False, status("ctl", "192.0.2.1", **state), [0.0, 1.0])


def plan(hosts, remembered=None, outside=(), silent=None, second=None, **variables):
    groups = {}
    for member in [*hosts, *outside]:
        for group in ["all", *member.groups]:
            groups.setdefault(group, []).append(member.inventory_name)
    return make_plan(
        Inputs(groups, settings(**variables), list(hosts), silent or {}, remembered or memory(), **(second or {}))
    )
