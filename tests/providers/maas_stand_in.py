"""A MAAS region: its authentication, filters, states and errors. Each passing state lasts for a few looks."""

import base64
import re
import time
from urllib.parse import unquote

from loopback import Answer, Service

KEY = "consumer:token:s3cr3t-of-maas"
NAMES = {0: "New", 1: "Commissioning", 2: "Failed commissioning", 4: "Ready", 6: "Deployed", 9: "Deploying"}
NAMES |= {10: "Allocated", 11: "Failed deployment", 12: "Releasing", 14: "Disk erasing"}
FILTERS = {
    "hostname": lambda machine: [machine["hostname"]],
    "agent_name": lambda machine: [machine["_agent"]],
    "status": lambda machine: [NAMES[machine["status"]].lower().replace(" ", "_")],
    "pool": lambda machine: [machine["pool"]["name"]],
    "zone": lambda machine: [machine["zone"]["name"]],
    "mac_address": lambda machine: [interface["mac_address"] for interface in machine["interface_set"]],
}


class Maas(Service):
    PASSING = (Answer(409, "conflict", Retry_After=0), Answer(503, "no rack", Retry_After=0), Answer(429), Answer(500))

    def __init__(self):
        super().__init__()
        self.machines, self.tags, self.nonces = {}, set(), set()
        self.failing, self.addresses, self.history = set(), {}, []

    @property
    def options(self):
        return {"url": f"{self.url}/MAAS", "api_key": KEY, "poll_seconds": 0.001}

    def add(self, name, status=4, mac=None, gpus=8, **fields):
        number = len(self.machines) + 1
        link = {"mode": "static", "subnet": {"cidr": "192.0.2.0/24", "name": "cluster"}}
        interfaces = [
            {
                "name": "eno1",
                "mac_address": mac or f"02:00:00:00:{number // 256:02x}:{number % 256:02x}",
                "children": ["bond0"],
                "links": [],
            },
            {"name": "bond0", "mac_address": None, "children": ["bond0.7"], "links": []},
            {"name": "bond0.7", "mac_address": None, "children": [], "links": [link]},
        ]
        machine = {"system_id": f"id{number}", "hostname": name, "fqdn": f"{name}.maas", "owner": None, "locked": False}
        machine |= {
            "pool": {"name": "default"},
            "zone": {"name": "default"},
            "tag_names": [],
            "workload_annotations": {},
        }
        machine |= {"interface_set": interfaces, "boot_interface": interfaces[0], "power_state": "off"}
        self.machines[machine["system_id"]] = machine
        machine |= {"_agent": "", "_gpus": gpus, "_next": [], **fields}
        self.enter(machine, status)
        self.tags.update(machine["tag_names"])
        return machine

    def named(self, name):
        return next(machine for machine in self.machines.values() if machine["hostname"] == name)

    def enter(self, machine, status, then=()):
        machine |= {"status": status, "status_name": NAMES[status], "_next": list(then), "status_message": ""}
        link = machine["interface_set"][2]["links"][0]
        if status == 4:
            machine |= {"owner": None, "_agent": "", "workload_annotations": {}}
            link.pop("ip_address", None)
        elif status == 6:
            link["ip_address"] = self.addresses.get(
                machine["hostname"], f"192.0.2.{int(machine['system_id'][2:]) % 250}"
            )
            machine["power_state"] = "on"
            self.on_deployed(machine)
        elif status == 11:
            machine["status_message"] = "curtin: no disk to install on"

    def on_deployed(self, machine):
        pass

    def authenticate(self, request):
        fields = {
            k: unquote(v) for k, v in re.findall(r'oauth_(\w+)="([^"]*)"', request.headers.get("Authorization", ""))
        }
        if not fields.keys() >= {
            "version",
            "signature_method",
            "consumer_key",
            "token",
            "signature",
            "nonce",
            "timestamp",
        }:
            raise Answer(400, "Unrecognised signature: method=GET op=None")
        if (
            f"{fields['consumer_key']}:{fields['token']}:{fields['signature'][1:]}" != KEY
            or fields["signature"][0] != "&"
        ):
            raise Answer(401, "Authorization Error: Invalid API key.")
        if fields["nonce"] in self.nonces or abs(int(fields["timestamp"]) - time.time()) > 300:
            raise Answer(401, "Nonce already used")
        self.nonces.add(fields["nonce"])

    def handle(self, request):
        self.authenticate(request)
        form = {key: values[0] for key, values in request.form.items()}
        match [request.method, *request.path.removeprefix("/MAAS/api/2.0/").split("/"), request.one("op")]:
            case ["GET", "machines", "", None]:
                return self.listed(request.query)
            case ["POST", "machines", "", None]:
                return public(self.enlist(form))
            case ["POST", "machines", "", "allocate"]:
                machine = self.machines[form["system_id"]]
                self.require(machine, "allocate", [4])
                self.enter(machine, 10)
                machine |= {"owner": "admin", "_agent": form["agent_name"]}
                return public(machine)
            case ["PUT", "machines", system_id, "", None]:
                self.machines[system_id] |= {"hostname": form["hostname"], "_power": form}
                return public(self.machines[system_id])
            case ["GET", "machines", system_id, "", "query_power_state"]:
                return {"state": self.machines[system_id]["power_state"]}
            case ["POST", "machines", system_id, "", operation]:
                return self.operate(self.machines[system_id], operation, form)
            case ["GET", "nodes", system_id, "devices", "", None]:
                devices = [("gpu", "10de", "2330")] * self.machines[system_id]["_gpus"] + [
                    ("gpu", "1a03", "2000"),
                    ("node", "10de", "22a3"),
                ]
                wanted = (
                    row
                    for row in devices
                    if request.one("hardware_type") in (None, row[0]) and request.one("vendor_id") in (None, row[1])
                )
                return [{"vendor_id": vendor, "product_id": product} for _, vendor, product in wanted]
            case ["GET", "tags", "", None]:
                return [{"name": name} for name in self.tags]
            case ["POST", "tags", "", None] if form["name"] not in self.tags:
                return self.tags.add(form["name"])
            case ["POST", "tags", name, "", "update_nodes"] if name in self.tags:
                for verb, ids in request.form.items():
                    for machine in map(self.machines.get, ids):
                        machine["tag_names"] = [tag for tag in machine["tag_names"] if tag != name] + [name] * (
                            verb == "add"
                        )
                return {}
        raise Answer(404, "Not found")

    def listed(self, query):
        if unknown := query.keys() - {*FILTERS, "tags"}:
            raise Answer(400, {key: ["No such constraint."] for key in unknown})
        if missing := set(query.get("tags", [])) - self.tags:
            raise Answer(400, {"tags": [f"No such tag(s): {missing}"]})
        for machine in self.machines.values():
            if machine["_next"]:
                self.enter(machine, machine["_next"][0], machine["_next"][1:])
        return [
            public(machine)
            for machine in self.machines.values()
            if all(
                set(values) <= set(machine["tag_names"]) if key == "tags" else set(values) & set(FILTERS[key](machine))
                for key, values in query.items()
            )
        ]

    def enlist(self, form):
        assert all(form[f"power_parameters_power_{name}"] for name in ("address", "user", "pass"))
        assert form["power_type"] == "ipmi" or form["mac_addresses"]
        for key, field in (("hostname", "hostname"), ("mac_address", "mac_addresses")):
            if field in form and self.listed({key: [form[field]]}):
                raise Answer(400, {field: ["already in use"]})
        machine = self.add(
            form["hostname"], 0, form.get("mac_addresses"), 8 * form["hostname"].startswith("gpu"), _power=form
        )
        self.history.append(("enlist", machine["hostname"]))
        if form.get("commission") != "false":
            self.operate(machine, "commission", {})
        return machine

    def require(self, machine, operation, states):
        if machine["locked"]:
            raise Answer(403, "Cannot do that: the machine is locked.")
        if machine["status"] not in states:
            raise Answer(409, f"Cannot {operation} a machine in the state {machine['status_name']}.")
        self.history.append((operation, machine["hostname"]))

    def operate(self, machine, operation, form):
        if operation == "commission":
            self.require(machine, operation, [0, 2, 4])
            self.enter(machine, 1, [1, 1, 4])
        elif operation == "deploy":
            if form.get("distro_series", "noble") not in ("jammy", "noble"):
                raise Answer(400, {"distro_series": ["not a valid distro_series"]})
            self.require(machine, operation, [4, 10])
            machine["_user_data"] = base64.b64decode(form.get("user_data", ""), validate=True).decode()
            self.enter(machine, 9, [9, 9, 11 if machine["hostname"] in self.failing else 6])
        elif operation == "release":
            if machine["status"] not in (4, 12):
                self.require(machine, operation, [6, 9, 10, 11])
                self.enter(machine, 14 if form.get("erase") == "true" else 12, [12, 4])
        elif not machine["owner"]:
            raise Answer(409, "The machine has no owner.")
        elif operation == "set_workload_annotations":
            machine["workload_annotations"] = {k: v for k, v in (machine["workload_annotations"] | form).items() if v}
        else:
            machine["power_state"] = {"power_on": "on", "power_off": "off"}[operation]
            return None
        return public(machine)


def public(machine):
    return {key: value for key, value in machine.items() if not key.startswith("_")}
