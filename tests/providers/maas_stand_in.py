"""A MAAS region's API, as version 3.4 or 3.7. test_maas_replies.py compares it with replies recorded from both."""

import copy
import itertools
import re
import time
from ipaddress import ip_address, ip_network
from urllib.parse import unquote

import maas_hardware as hardware
from loopback import Answer, Service
from maas_hardware import by_id, invalid
from maas_states import ALLOCATED, BROKEN, NAMES, NEW, READY, TESTS, Machines

KEY = "consumer:token:s3cr3t-of-maas"
KEYS = {"admin": KEY, "colleague": "consumer2:token2:s3cr3t-of-colleague", "user": "consumer3:token3:s3cr3t-of-user"}
ADMINISTRATORS = ("admin", "colleague")
STATUS_WORDS = {number: name.lower().replace(" ", "_") for number, name in NAMES.items()} | {13: "failed_releasing"}
FILTERS = {
    "id": lambda machine: [machine["system_id"]],
    "hostname": lambda machine: [machine["hostname"]],
    "agent_name": lambda machine: [machine["_agent"]],
    "status": lambda machine: [STATUS_WORDS[machine["status"]]],
    "pool": lambda machine: [machine["pool"]["name"]],
    "zone": lambda machine: [machine["zone"]["name"]],
    "mac_address": lambda machine: [interface["mac_address"] for interface in machine["interface_set"]],
}
POWER_FIELDS = {
    "ipmi": "power_address power_user power_pass power_driver power_boot_type k_g cipher_suite_id privilege_level"
    " workaround_flags mac_address power_off_mode",
    "redfish": "power_address power_user power_pass node_id",
}
# The fields that MAAS documents for each request. It would ignore any other, so here that is a violation.
FIELDS = {
    "allocate": "system_id agent_name comment",
    "commission": "enable_ssh skip_bmc_config skip_networking skip_storage commissioning_scripts testing_scripts",
    "test": "enable_ssh testing_scripts",
    "deploy": "user_data distro_series hwe_kernel agent_name comment",
    "release": "comment erase secure_erase quick_erase force",
    "power_on": "user_data comment",
    "power_off": "stop_mode comment",
    **dict.fromkeys(("mark_broken", "mark_fixed", "override_failed_testing", "lock", "unlock"), "comment"),
    "rescue_mode": "",
    "create_bond": "name mac_address tags vlan parents mtu accept_ra " + " ".join(hardware.BOND_DEFAULTS),
    "create_vlan": "tags vlan parent mtu accept_ra",
    "PUT interfaces": "name mac_address tags vlan mtu accept_ra",
    "link_subnet": "mode subnet ip_address force default_gateway",
    "unlink_subnet": "id",
    "set_default_gateway": "link_id",
    "set_boot_disk": "",
    "set_storage_layout": "storage_layout boot_size root_size root_device vg_name lv_name lv_size",
    "POST blockdevices": "size uuid bootable",
    "POST raids": "name uuid level block_devices spare_devices partitions spare_partitions",
    "format": "fstype uuid label",
    "mount": "mount_point mount_options",
    "update_nodes": "add remove",
}
ADMIN_OPERATIONS = ("commission", "override_failed_testing", "set_storage_layout")


def single(request):
    return {key: values[-1] for key, values in request.form.items()}


class Maas(Machines, Service):
    """Time passes with each listing of machines, unless `is_paused`."""

    PASSING = (Answer(409, "conflict", Retry_After=0), Answer(503, "no rack", Retry_After=0), Answer(429), Answer(500))

    def __init__(self, version="3.7"):
        Service.__init__(self)
        Machines.__init__(self, version)
        self.nonces, self.is_paused = set(), False
        self.ssh_keys = {user: [{"key": "ssh-ed25519 AAAA"}] for user in KEYS}

    @property
    def options(self):
        return {"url": f"{self.url}/MAAS", "api_key": KEY, "poll_seconds": 0.001}

    def public(self, machine):
        record = {key: value for key, value in machine.items() if not key.startswith("_")}
        if self.version == "3.4":
            del record["error_description"]
        addresses = [link["ip_address"] for link in hardware.links(machine) if "ip_address" in link]
        return record | {"ip_addresses": addresses}

    def authenticate(self, request):
        header = request.headers.get("Authorization", "")
        fields = {key: unquote(value) for key, value in re.findall(r'oauth_(\w+)="([^"]*)"', header)}
        needed = {"version", "signature_method", "consumer_key", "token", "signature", "nonce", "timestamp"}
        if not fields.keys() >= needed:
            raise Answer(400, "Unrecognised signature: method=GET op=None")
        key = f"{fields['consumer_key']}:{fields['token']}:{fields['signature'][1:]}"
        if key not in KEYS.values() or fields["signature"][0] != "&":
            raise Answer(401, "Authorization Error: Invalid API key.")
        given, now = int(fields["timestamp"]), int(time.time())
        if now - given > 300:
            cause = f"given {given} and now {now} has a greater difference than threshold 300"
            raise Answer(401, f"Authorization Error: 'Expired timestamp: {cause}'")
        if fields["nonce"] in self.nonces:
            raise Answer(401, "Nonce already used")
        self.nonces.add(fields["nonce"])
        return next(user for user, own in KEYS.items() if own == key)

    def handle(self, request):
        user, operation = self.authenticate(request), request.one("op")
        path = request.path.removeprefix("/MAAS/api/2.0/").split("/")
        if request.method == "GET":
            return self.read(user, [*path, operation], request)
        kind = operation or f"{request.method} {path[2] if len(path) > 2 else ''}"
        assert kind not in FIELDS or set(request.form) <= set(FIELDS[kind].split()), (
            "a field that MAAS does not document"
        )
        match [request.method, *path, operation]:
            case ["POST", "machines", "", None]:
                return self.public(self.enlist(require_admin(user), request))
            case ["POST", "machines", "", "allocate"]:
                return self.operate(self.machines[single(request)["system_id"]], user, operation, single(request))
            case ["PUT", "machines", system_id, "", None]:
                return self.public(self.update(self.editable(system_id, require_admin(user)), request))
            case ["POST", "machines", system_id, "", _]:
                user = require_admin(user) if operation in ADMIN_OPERATIONS else user
                return self.operate(self.editable(system_id, user, operation), user, operation, single(request))
            case [_, "nodes", system_id, "interfaces", *rest]:
                return self.change_network(self.editable(system_id, require_admin(user)), request, rest)
            case ["POST", "nodes", system_id, *rest]:
                return self.change_storage(self.editable(system_id, require_admin(user)), request, rest)
            case [_, "tags", *rest]:
                return self.change_tags(require_admin(user), request, rest)
        raise Answer(404, "Not Found")

    def visible(self, user):
        return [each for each in self.machines.values() if user in ADMINISTRATORS or each["owner"] in (None, user)]

    def find(self, system_id):
        if system_id not in self.machines:
            raise Answer(404, "No Machine matches the given query.")
        return self.machines[system_id]

    def editable(self, system_id, user, operation=None):
        machine = self.find(system_id)
        if (machine["locked"] and operation != "unlock") or (user not in ADMINISTRATORS and machine["owner"] != user):
            raise Answer(403)
        return machine

    def read(self, user, route, request):
        network = self.network
        match route:
            case ["machines", "", None]:
                return self.listed(user, request.query)
            case ["machines", "", "power_parameters"] if require_admin(user):
                return {system_id: machine["_power"] for system_id, machine in self.machines.items()}
            case ["machines", system_id, "", None]:
                return self.public(self.find(system_id))
            case ["machines", system_id, "", "power_parameters"] if require_admin(user):
                return self.find(system_id)["_power"]
            case ["machines", system_id, "", "query_power_state"]:
                self.pass_time()
                if error := self.bmc_error(self.find(system_id)):
                    raise Answer(500, error)
                return {"state": self.find(system_id)["power_state"].replace("unknown", "off")}
            case ["nodes", system_id, "devices", "", None]:
                return devices(self.find(system_id), request)
            case ["nodes", system_id, "results", "", None]:
                return self.find(system_id)["_results"] if request.one("type") == "testing" else []
            case ["events", "", "query"]:
                events = self.named(request.one("hostname"))["_events"]
                events = [event for event in events if request.one("level") == "DEBUG" or event["level"] != "DEBUG"]
                return {"count": len(events), "events": events[: int(request.one("limit") or 100)]}
            case ["users", "", "whoami"]:
                return {"username": user, "is_superuser": user in ADMINISTRATORS, "is_local": True}
            case ["account", "prefs", "sshkeys", "", None]:
                return self.ssh_keys[user]
            case ["boot-resources", "", None]:
                return [{"name": name, "architecture": architecture} for name, architecture in self.images]
            case ["maas", "", "get_config"] if request.one("name") == "commissioning_distro_series":
                return f'"{self.commissioning_series}"'
            case ["scripts", "", None]:
                return [{"name": name, "tags": tags} for name, tags in TESTS.items()]
            case ["tags", "", None]:
                return [self.tag(name) for name in self.tags]
            case ["subnets", "", None]:
                return network.subnets
            case ["fabrics", "", None]:
                fabrics = sorted({vlan["fabric_id"] for vlan in network.vlans})
                return [{"id": n, "vlans": [vlan for vlan in network.vlans if vlan["fabric_id"] == n]} for n in fabrics]
            case ["ipranges", "", None]:
                return network.ranges
            case ["subnets", subnet_id, "", "unreserved_ip_ranges"]:
                return as_ranges(network.free(by_id(network.subnets, subnet_id), self.taken_addresses()))
            case ["subnets", subnet_id, "", "ip_addresses"]:
                cidr, taken = ip_network(by_id(network.subnets, subnet_id)["cidr"]), self.taken_addresses()
                inside = (address for address in taken if ip_address(address) in cidr)
                return [
                    {"ip": ip, "alloc_type": 1, "node_summary": {"hostname": taken[ip]["hostname"]}} for ip in inside
                ]
        raise Answer(404, "Not Found")

    def pass_time(self):
        if not self.is_paused:
            self.tick()

    def listed(self, user, query):
        if unknown := query.keys() - {*FILTERS, "tags"}:
            raise Answer(400, {key: ["No such constraint."] for key in unknown})
        for word in set(query.get("status", [])) - set(STATUS_WORDS.values()):
            raise invalid("status", f"Select a valid choice. {word} is not one of the available choices.")
        if missing := set(query.get("tags", [])) - self.tags.keys():
            raise invalid("tags", f"No such tag(s): {missing}")
        self.pass_time()
        return [
            self.public(machine)
            for machine in self.visible(user)
            if all(
                set(values) <= set(machine["tag_names"]) if key == "tags" else set(values) & set(FILTERS[key](machine))
                for key, values in query.items()
            )
        ]

    def enlist(self, user, request):
        form, mac = single(request), single(request).get("mac_addresses")
        if form["power_type"] != "ipmi" and not mac:
            cause = f"Can't set power type to {form['power_type']} without network interfaces"
            raise Answer(400, {"mac_addresses": ["This field is required."], "power_type": [cause]})
        for machine in self.machines.values():
            if machine["hostname"] == form["hostname"]:
                raise invalid("hostname", "Node with this Hostname already exists.")
            if mac in FILTERS["mac_address"](machine):
                raise invalid("mac_addresses", f"MAC address {mac} already in use on {machine['hostname']}.")
        gpus = 8 if form["hostname"].startswith("gpu") else 0
        machine = self.update(self.add(form["hostname"], NEW, mac, gpus, _power={}), request)
        self.history.append(("enlist", machine["hostname"]))
        if form.get("commission") != "false":
            self.operate(machine, user, "commission", {})
        return machine

    def update(self, machine, request):
        form, prefix = single(request), "power_parameters_"
        power = {key.removeprefix(prefix): value for key, value in form.items() if key.startswith(prefix)}
        if "workaround_flags" in power:
            power["workaround_flags"] = request.form[f"{prefix}workaround_flags"]
        power_type = form.get("power_type", machine["power_type"])
        if unknown := power.keys() - set(POWER_FIELDS.get(power_type, "").split()):
            raise invalid("power_parameters", f"Unknown parameter(s): {', '.join(unknown)}.")
        machine |= {key: form[key] for key in ("hostname", "power_type", "architecture") if key in form}
        machine["fqdn"] = f"{machine['hostname']}.maas"
        if power:
            defaults = {"cipher_suite_id": "3", "privilege_level": "OPERATOR"} if power_type == "ipmi" else {}
            machine["_power"] = defaults | power
        return machine

    def operate(self, machine, user, operation, form):
        if operation == "set_storage_layout":
            require_state(machine, [READY], "Cannot change the storage layout on a machine that is not Ready.")
            hardware.set_storage_layout(machine, form)
        elif operation in ("lock", "unlock"):
            machine["locked"] = operation == "lock"
        elif operation in FIELDS or operation == "set_workload_annotations":
            getattr(self, operation)(machine, user, form)
        else:
            raise Answer(400, f"Unrecognised signature: method=POST op={operation}")
        if operation != "set_workload_annotations":
            self.history.append((operation, machine["hostname"]))
        reply = copy.deepcopy(self.public(machine))
        self.after_commit(machine)
        return reply

    def change_network(self, machine, request, route):
        cause = "Cannot change interface because the machine is not Ready, Allocated, or Broken."
        require_state(machine, [READY, ALLOCATED, BROKEN], cause)
        form, network = single(request), self.network
        record = by_id(machine["interface_set"], route[0]) if route[0] else None
        match [request.method, *route]:
            case ["POST", "", "create_bond"]:
                return hardware.create_bond(machine, network, form, request.form["parents"])
            case ["POST", "", "create_vlan"]:
                return hardware.create_vlan(machine, network, form)
            case ["PUT", _, "", None]:
                return hardware.update_interface(machine, network, record, form)
            case ["DELETE", _, "", None]:
                hardware.delete_interface(machine, record)
                raise Answer(204)
            case ["POST", _, "", "link_subnet"]:
                return hardware.link_subnet(machine, network, record, form, self.taken_addresses())
            case ["POST", _, "", "unlink_subnet"]:
                return hardware.unlink_subnet(record, form)
            case ["POST", _, "", "set_default_gateway"]:
                return hardware.set_default_gateway(machine, record, form)
        raise Answer(404, "Not Found")

    def change_storage(self, machine, request, route):
        require_state(machine, [READY], "Cannot change the storage because the machine is not Ready.")
        form, disks = single(request), machine["physicalblockdevice_set"] + machine["virtualblockdevice_set"]
        match route:
            case ["raids", "", None]:
                return hardware.create_raid(machine, form, request.form["partitions"])
            case ["blockdevices", disk_id, "", "set_boot_disk"]:
                machine["boot_disk"] = by_id(machine["physicalblockdevice_set"], disk_id)
                return "OK"
            case ["blockdevices", disk_id, "", "format" | "mount" as operation]:
                return hardware.format_or_mount(by_id(disks, disk_id), operation, form)
            case ["blockdevices", disk_id, "partitions", "", None]:
                return hardware.create_partition(
                    by_id(disks, disk_id), form.get("size"), form.get("bootable") == "true"
                )
            case ["blockdevices", disk_id, "partition", partition_id, "format" | "mount" as operation]:
                return hardware.format_or_mount(
                    by_id(by_id(disks, disk_id)["partitions"], partition_id), operation, form
                )
        raise Answer(404, "Not Found")

    def tag(self, name):
        return {"name": name, "definition": "", "comment": "", "kernel_opts": self.tags[name]}

    def change_tags(self, user, request, route):
        form = single(request)
        match [request.method, *route]:
            case ["POST", "", None]:
                if not re.fullmatch(r"[\w-]+", form["name"]):
                    raise invalid("name", "Enter a valid value.")
                if form["name"] in self.tags:
                    raise invalid("name", "Tag with this Name already exists.")
                self.tags[form["name"]] = form.get("kernel_opts", "")
                return self.tag(form["name"])
            case ["PUT", name, "", None] if name in self.tags:
                self.tags[name] = form.get("kernel_opts", self.tags[name])
                return self.tag(name)
            case ["POST", name, "", "update_nodes"] if name in self.tags:
                added, removed = request.form.get("add", []), request.form.get("remove", [])
                for system_id in added + removed:
                    others = [tag for tag in self.machines[system_id]["tag_names"] if tag != name]
                    self.machines[system_id]["tag_names"] = [*others, name] if system_id in added else others
                return {"added": len(added), "removed": len(removed)}
        raise Answer(404, "Not Found")


def require_admin(user):
    if user not in ADMINISTRATORS:
        raise Answer(403)
    return user


def require_state(machine, states, cause):
    if machine["status"] not in states:
        raise Answer(409, cause)


def devices(machine, request):
    """Beside the GPUs there are the BMC's graphics and an NVSwitch."""
    found = [
        *(("gpu", "10de", "2330") for _ in range(machine["_gpus"])),
        ("gpu", "1a03", "2000"),
        ("node", "10de", "22a3"),
    ]
    return [
        {"vendor_id": vendor, "product_id": product}
        for kind, vendor, product in found
        if request.one("hardware_type") in (None, kind) and request.one("vendor_id") in (None, vendor)
    ]


def as_ranges(addresses):
    runs = itertools.groupby(enumerate(addresses), lambda pair: int(ip_address(pair[1])) - pair[0])
    spans = ([address for _, address in run] for _, run in runs)
    return [{"start": span[0], "end": span[-1], "num_addresses": len(span)} for span in spans]
