"""The stand-in's machines and their states, after MAAS's node model and the replies recorded from 3.4 and 3.7."""

import base64

import maas_hardware as hardware
from loopback import Answer
from maas_hardware import invalid

NAMES = {0: "New", 1: "Commissioning", 2: "Failed commissioning", 4: "Ready", 6: "Deployed", 8: "Broken"}
NAMES |= {9: "Deploying", 10: "Allocated", 11: "Failed deployment", 12: "Releasing", 13: "Releasing failed"}
NAMES |= {14: "Disk erasing", 15: "Failed disk erasing", 16: "Rescue mode", 17: "Entering rescue mode"}
NAMES |= {21: "Testing", 22: "Failed testing"}
NEW, COMMISSIONING, FAILED_COMMISSIONING, READY, DEPLOYED, BROKEN, DEPLOYING, ALLOCATED = 0, 1, 2, 4, 6, 8, 9, 10
FAILED_DEPLOYMENT, RELEASING, FAILED_RELEASING, ERASING, FAILED_ERASING = 11, 12, 13, 14, 15
RESCUE_MODE, ENTERING_RESCUE_MODE, TESTING, FAILED_TESTING = 16, 17, 21, 22
FAILED = {COMMISSIONING: FAILED_COMMISSIONING, DEPLOYING: FAILED_DEPLOYMENT, RELEASING: FAILED_RELEASING}
FAILED |= {ERASING: FAILED_ERASING, TESTING: FAILED_TESTING}
RELEASABLE = (ALLOCATED, BROKEN, DEPLOYING, DEPLOYED, FAILED_DEPLOYMENT, FAILED_ERASING, FAILED_RELEASING)
BMC_PASSWORD = "s3cr3t-of-bmc"
DEAD_BMC = (
    "Connection timed out while performing power action.  Check BMC configuration and connectivity and try again."
)
WRONG_LOGIN = "Incorrect password.  Check BMC configuration and try again."
INSTALLATION_FAILED = "Installation failed (refer to the installation log for more information)."
VERSIONS = {"jammy": "22.04", "noble": "24.04"}
TESTS = {"smartctl-validate": ["commissioning", "storage"], "memtester": ["memory"], "stress-ng-cpu-short": ["cpu"]}


class Machines:
    """`faults_of` gives a host name's faults: dead_bmc, no_pxe, bad_disk, bad_install, stays_on, bad_erase or hangs."""

    def __init__(self, version):
        self.version, self.network = version, hardware.Network()
        self.machines, self.tags, self.history = {}, {}, []
        self.faults_of, self.bmc_passwords, self.addresses = {}, {}, {}
        # A real 3.4 answers first, and its rack controller tries the BMC afterwards.
        self.bmc_errors_come_late, self.failed_logins = False, 0
        self.commissioning_series = "noble"
        self.images = [
            (f"ubuntu/{name}", f"amd64/{kind}-{n}") for name, n in VERSIONS.items() for kind in ("ga", "hwe")
        ]

    def add(self, name, status=READY, mac=None, gpus=8, **fields):
        """Put a machine straight into a state."""
        number = len(self.machines) + 1
        machine = {"system_id": f"id{number}", "hostname": name, "fqdn": f"{name}.maas", "owner": None, "locked": False}
        machine |= {"status": status, "status_name": NAMES[status], "status_message": None, "error_description": ""}
        machine |= {
            "pool": {"name": "default"},
            "zone": {"name": "default"},
            "tag_names": [],
            "workload_annotations": {},
        }
        machine |= {"power_type": "ipmi", "power_state": "unknown" if status == NEW else "off"}
        machine |= {"architecture": "amd64/generic", "osystem": "", "distro_series": "", "hwe_kernel": None}
        machine |= {"interface_set": [], "boot_interface": None, "bios_boot_method": None, "boot_disk": None}
        machine |= {"commissioning_status_name": "Unknown"}
        machine |= {"physicalblockdevice_set": [], "virtualblockdevice_set": []}
        machine |= {"default_gateways": {"ipv4": {"link_id": None}, "ipv6": {"link_id": None}}}
        machine |= {"_agent": "", "_gpus": gpus, "_previous": None, "_looks": 0, "_events": [], "_results": []}
        machine |= {"_ports": hardware.PORTS, "_disks": hardware.DISKS, "_firmware": "uefi", "_cpu": "amd64"}
        machine["_mac"] = mac or f"02:00:00:00:{number // 256:02x}:{number % 256:02x}"
        machine["_power"] = {"power_address": f"bmc-{name}", "power_user": "admin", "power_pass": BMC_PASSWORD}
        if status == DEPLOYED:
            machine |= {"owner": "admin", "power_state": "on", "status_message": "Deployed"}
            machine |= {"osystem": "ubuntu", "distro_series": "noble", "hwe_kernel": "ga-24.04"}
        machine |= fields
        self.machines[machine["system_id"]] = machine
        if status not in (NEW, COMMISSIONING, FAILED_COMMISSIONING):
            hardware.discover(machine, self.network)
        elif mac:
            machine["boot_interface"] = hardware.interface("eth0", mac_address=mac)
            machine["interface_set"] = [machine["boot_interface"]]
        if status == DEPLOYED:
            hardware.links(machine)[0]["ip_address"] = f"192.0.2.{number % 190 + 1}"
        self.tags |= {tag: self.tags.get(tag, "") for tag in machine["tag_names"]}
        return machine

    def named(self, name):
        return next(machine for machine in self.machines.values() if machine["hostname"] == name)

    def on_deployed(self, machine):
        """For a lab, whose hosts stand for the machines."""

    def has(self, machine, fault):
        return self.faults_of.get(machine["hostname"]) == fault

    def taken_addresses(self):
        found = ((link, machine) for machine in self.machines.values() for link in hardware.links(machine))
        return {link["ip_address"]: machine for link, machine in found if "ip_address" in link}

    def log(self, machine, kind, description="", level="INFO"):
        machine["_events"].insert(0, {"type": kind, "description": description, "level": level})
        if level != "DEBUG":
            machine["status_message"] = f"{kind} - {description}" if description else kind

    def enter(self, machine, status):
        before = machine["status"]
        self.log(machine, "Node changed status", f"From '{NAMES[before]}' to '{NAMES[status]}'", "DEBUG")
        machine |= {"status": status, "status_name": NAMES[status], "_looks": 0}
        if before not in (TESTING, ENTERING_RESCUE_MODE, RESCUE_MODE):
            machine["_previous"] = before
        if status == READY:
            machine["owner"] = None

    def fail(self, machine, comment):
        self.log(machine, "Marking node failed", comment, "ERROR")
        self.enter(machine, FAILED[machine["status"]])
        machine["error_description"] = comment

    def bmc_error(self, machine):
        if self.has(machine, "dead_bmc"):
            return DEAD_BMC
        password = self.bmc_passwords.get(machine["hostname"], BMC_PASSWORD)
        logins = [("admin", password), ("bmcadmin", password), ("maas", machine.get("_own_password", object()))]
        if (machine["_power"].get("power_user"), machine["_power"].get("power_pass")) not in logins:
            self.failed_logins += 1
            return WRONG_LOGIN
        return None

    def switch(self, machine, power, before):
        """The power call follows the commit. When it fails, the state goes back, and nothing else does."""
        error = self.bmc_error(machine)
        machine["_switching"] = (power, error)
        if error and not self.bmc_errors_come_late:
            del machine["_switching"]
            if power == "on":
                states = f"{machine['status_name'].upper()} and reverting to {NAMES[before].upper()}"
                cause = (
                    f"(admin) - Aborting {states}. Unable to power control the node. Please check power credentials."
                )
                self.log(machine, "Failed to query node's BMC", cause, "WARNING")
            if machine["status"] != before:
                self.enter(machine, FAILED_ERASING if machine["status"] == ERASING else before)
            raise Answer(500, error)

    def tick(self):
        """Let time pass. A passing state lasts for two ticks."""
        for machine in self.machines.values():
            machine["_looks"] += 1
            if "_switching" in machine:
                self.finish_switching(machine, *machine.pop("_switching"))
            elif machine["_looks"] >= 2 and not self.has(machine, "hangs"):
                finish = {COMMISSIONING: self.finish_commissioning, TESTING: self.finish_testing}
                finish |= {
                    DEPLOYING: self.finish_deploying,
                    RELEASING: self.finish_release,
                    ERASING: self.finish_erasing,
                }
                finish[ENTERING_RESCUE_MODE] = lambda machine: self.enter(machine, RESCUE_MODE)
                finish.get(machine["status"], lambda _: None)(machine)

    def finish_switching(self, machine, power, error):
        if error and machine["status"] in FAILED:
            self.fail(machine, f"Power {power} for the node failed: {error}")
        elif not error and not (power == "off" and self.has(machine, "stays_on")):
            machine["power_state"] = power
            if power == "off" and machine["status"] not in (DEPLOYED, RELEASING):
                self.take_addresses_back(machine)

    def take_addresses_back(self, machine):
        for link in hardware.links(machine):
            if link["mode"] == "auto":
                link.pop("ip_address", None)

    def choose_tests(self, machine, form, choices):
        words = form.get("testing_scripts", "commissioning").split(",")
        if unknown := set(words) - {*choices, *TESTS, *(tag for tags in TESTS.values() for tag in tags)}:
            raise invalid("testing_scripts", f"Select a valid choice. {unknown.pop()} is not one of the choices.")
        machine["_tests"] = [name for name, tags in TESTS.items() if {name, *tags} & set(words)]

    def commission(self, machine, user, form):
        before, cpu = machine["status"], machine["architecture"].partition("/")[0]
        if before not in (NEW, FAILED_COMMISSIONING, READY, BROKEN):
            raise invalid("__all__", "Commission is not available because of the current state of the node.")
        series = self.commissioning_series
        if not any(name == f"ubuntu/{series}" and kind.startswith(cpu) for name, kind in self.images):
            raise Answer(400, f"Ephemeral operating system ubuntu {series} is unavailable.")
        self.choose_tests(machine, form, ["none"])
        self.log(machine, "User starting node commissioning", f"({user})", "DEBUG")
        self.log(machine, "Commissioning")
        self.enter(machine, COMMISSIONING)
        machine |= {"owner": user, "_skip_bmc_config": form.get("skip_bmc_config") in ("1", "true")}
        self.switch(machine, "on", before)

    def finish_commissioning(self, machine):
        if self.has(machine, "no_pxe") or not machine["architecture"].startswith(machine["_cpu"]):
            return self.fail(machine, "Node operation 'Commissioning' timed out after 30 minutes.")
        hardware.discover(machine, self.network)
        if machine["power_type"] == "ipmi" and not machine.get("_skip_bmc_config"):
            machine["_own_password"] = f"s3cr3t-of-{machine['system_id']}"
            machine["_power"] |= {"power_user": "maas", "power_pass": machine["_own_password"]}
        self.enter(machine, TESTING)
        return self.finish_testing(machine)

    def test(self, machine, user, form):
        before = machine["status"]
        self.choose_tests(machine, form, [])
        self.log(machine, "Testing")
        self.enter(machine, TESTING)
        machine["owner"] = machine["owner"] or user
        self.switch(machine, "on", before)

    def finish_testing(self, machine):
        results = []
        for name in machine.get("_tests", []):
            has_failed = name == "smartctl-validate" and self.has(machine, "bad_disk")
            storage = {"storage": {"type": "storage", "value": {"name": "nvme3n1"} if has_failed else "all"}}
            result = {"name": name, "status_name": "Failed" if has_failed else "Passed", "suppressed": False}
            results.append(result | {"parameters": storage if "storage" in TESTS[name] else {}})
        machine["_results"].append({"id": hardware.next_id(), "type_name": "Testing", "results": results})
        if any(result["status_name"] == "Failed" for result in results):
            self.log(machine, "Failed testing")
            self.enter(machine, FAILED_TESTING)
        elif machine["_previous"] in (DEPLOYED, ALLOCATED):
            self.enter(machine, machine["_previous"])
        else:
            self.enter(machine, READY)
            machine["power_state"] = "off"

    def override_failed_testing(self, machine, user, form):
        if machine["status"] != FAILED_TESTING:
            raise Answer(409, "Unable to override node status. Node is not in 'Failed testing' status.")
        self.enter(machine, DEPLOYED if machine["osystem"] else READY)

    def allocate(self, machine, user, form):
        if machine["status"] != READY:
            raise Answer(409, f"No machine with system ID {machine['system_id']} available.")
        self.enter(machine, ALLOCATED)
        machine |= {"owner": user, "_agent": form.get("agent_name", "")}

    def deploy(self, machine, user, form):
        if machine["status"] != ALLOCATED:
            raise Answer(409, f"Can't deploy a machine that is in the '{machine['status_name']}' state")
        if not machine["physicalblockdevice_set"]:
            raise invalid("storage", "Specify a storage device to be able to deploy this node.")
        series = form.get("distro_series", "noble").rpartition("/")[2]
        series = next((name for name, number in VERSIONS.items() if number == series), series)
        names = sorted({name for name, _ in self.images})
        if series not in [name.rpartition("/")[2] for name in names]:
            choices = ", ".join(map(repr, ["", *names]))
            raise invalid("distro_series", f"'{series}' is not a valid distro_series.  It should be one of: {choices}.")
        kernel, cpu = form.get("hwe_kernel", f"ga-{VERSIONS.get(series)}"), machine["architecture"].partition("/")[0]
        if series in VERSIONS and (f"ubuntu/{series}", f"{cpu}/{kernel}") not in self.images:
            raise invalid("hwe_kernel", f"{kernel} is not available for ubuntu/{series} on {machine['architecture']}.")
        machine["_user_data"] = base64.b64decode(form.get("user_data", ""), validate=True).decode()
        machine |= {"distro_series": series, "osystem": "ubuntu" if series in VERSIONS else "custom"}
        machine["hwe_kernel"] = kernel if series in VERSIONS else None
        self.power_on(machine, user, form)

    def power_on(self, machine, user, form):
        before = machine["status"]
        if not machine["owner"]:
            raise Answer(409, "Can't start node: it hasn't been allocated.")
        if before == ALLOCATED:
            self.log(machine, "Deploying")
            self.enter(machine, DEPLOYING)
        self.switch(machine, "on", before)

    def after_commit(self, machine):
        """MAAS claims the automatic addresses of a deployment once the reply is made."""
        if machine["status"] != DEPLOYING:
            return
        for link in hardware.links(machine):
            if link["mode"] == "auto" and "ip_address" not in link:
                free = self.network.free(link["subnet"], self.taken_addresses())
                link["ip_address"] = self.addresses.get(machine["hostname"]) or next(free)

    def finish_deploying(self, machine):
        if self.has(machine, "bad_install"):
            machine["power_state"] = "on" if self.version == "3.4" else "off"
            return self.fail(machine, INSTALLATION_FAILED)
        self.log(machine, "Deployed")
        self.enter(machine, DEPLOYED)
        return self.on_deployed(machine)

    def power_off(self, machine, user, form):
        machine["_was_cut_off"] = form.get("stop_mode") != "soft" or machine["power_type"] != "ipmi"
        self.switch(machine, "off", machine["status"])

    def release(self, machine, user, form):
        before = machine["status"]
        if before in (READY, RELEASING):
            return
        if before not in RELEASABLE:
            raise Answer(409, f"Machine cannot be released in its current state ('{machine['status_name']}').")
        machine["_release_form"] = form
        if form.get("erase") == "true":
            self.enter(machine, ERASING)
            self.switch(machine, "on", before)
        else:
            self.start_release(machine)

    def finish_erasing(self, machine):
        if self.has(machine, "bad_erase"):
            self.fail(machine, "Failed to erase disks.")
        else:
            self.start_release(machine)

    def start_release(self, machine):
        before = machine["status"]
        self.log(machine, "Releasing")
        self.enter(machine, RELEASING)
        machine |= {"_agent": "", "osystem": "", "distro_series": "", "hwe_kernel": None}
        if machine["power_state"] == "off":
            self.finish_release(machine)
        else:
            self.switch(machine, "off", before)

    def finish_release(self, machine):
        if machine["power_state"] != "off":
            return self.fail(machine, "Node operation 'Releasing' timed out after 5 minutes.")
        self.take_addresses_back(machine)
        self.log(machine, "Released")
        machine["workload_annotations"] = {}
        return self.enter(machine, READY)

    def mark_broken(self, machine, user="admin", form=None):
        before, comment = machine["status"], (form or {}).get("comment", "")
        self.log(machine, "User marking node broken", f"({user}) - {comment}", "DEBUG")
        if before in RELEASABLE:
            self.start_release(machine)
        was_released = machine["status"] == READY
        self.enter(machine, BROKEN)
        machine |= {"error_description": comment, "_previous": READY if was_released else before}
        if self.version == "3.4":
            machine["owner"] = None

    def mark_fixed(self, machine, user="admin", form=None):
        if machine["status"] != BROKEN:
            raise Answer(409, "Can't mark a non-broken node as 'Ready'.")
        self.enter(machine, DEPLOYED if machine["_previous"] == DEPLOYED else READY)
        machine["error_description"] = ""

    def rescue_mode(self, machine, user="admin", form=None):
        self.enter(machine, ENTERING_RESCUE_MODE)

    def set_workload_annotations(self, machine, user, form):
        if machine["owner"] != user:
            raise Answer(409, "Cannot set workload annotation: it hasn't been acquired.")
        machine["workload_annotations"] = {k: v for k, v in (machine["workload_annotations"] | form).items() if v}
