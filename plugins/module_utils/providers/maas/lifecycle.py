"""Takes all the machines of a rack sheet towards one state, side by side."""

from __future__ import annotations

import base64
import time
import uuid
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ...errors import Refusal
from ...module import Changes
from ..hosts import owned_name
from ..http import ATTEMPTS, OutcomeUnknown
from ..rack_sheet import Row
from . import steps
from .client import CLUSTER, DEPLOYMENT, RACK, ROLE, Maas, Machine
from .inventory import address, annotations_of
from .steps import Step


class Lifecycle:
    def __init__(self, options: Mapping[str, Any], rows: list[Row], changes: Changes, check_mode: bool) -> None:
        self.maas = Maas({**options, "secrets": [options["bmc_password"]]})
        self.options, self.changes, self.check_mode = options, changes, check_mode
        # Allocation sets it in the same transaction, so it is there even when the reply is lost.
        self.agent = owned_name(options["cluster"])
        self.rows = {row["name"]: row for row in rows}
        if unknown := sorted(set(options["redeploy"]) - set(self.rows)):
            raise Refusal(f"redeploy names {', '.join(unknown)}, which the rack sheet lacks. Correct it.")
        self.machines: dict[str, Machine] = {}
        self.failures: dict[str, str] = dict(options["given_up"])
        self.waiting: list[str] = []
        self._unanswered: Counter[str] = Counter()
        # Until a machine has been given a step, what it shows is an earlier run's doing.
        self._untouched = set(self.rows) if options["retry_failed"] else set()
        self._to_redeploy = set(options["redeploy"])

    def run(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        with ThreadPoolExecutor(self.options["concurrency"]) as pool:
            while True:
                ours = self._look()
                names = [name for name in self.rows if name not in self.failures]
                verbs = list(pool.map(self._advance, names, [name in ours for name in names]))
                self.waiting = [name for name, verb in zip(names, verbs, strict=True) if verb not in ("done", "failed")]
                if self.check_mode or not self.waiting or (time.monotonic() > deadline and not any(self._owed())):
                    return
                if set(verbs) <= {"wait", "done", "failed"}:
                    time.sleep(self.maas.poll_seconds)

    def report(self) -> dict[str, Any]:
        states = Counter(
            self.machines[name]["status_name"] if name in self.machines else "Not enlisted" for name in self.rows
        )
        deployed = [
            m for name, m in self.machines.items() if m["status"] == steps.DEPLOYED and name not in self.failures
        ]
        return {
            "failures": self.failures,
            "waiting": [] if self.check_mode else self.waiting,
            "progress": ", ".join(f"{count} {state}" for state, count in sorted(states.items())),
            "deployed": [
                {
                    "name": m["hostname"],
                    "address": address(m, self.options["subnet"]) or m["fqdn"],
                    "deployment": annotations_of(m).get(DEPLOYMENT),
                }
                for m in deployed
            ],
        }

    def _owed(self) -> set[str]:
        """First steps that a later call, which retries and redeploys nothing, would not make."""
        return {name for name in self.waiting if self._unanswered[name]}

    def _look(self) -> set[str]:
        """Returns the names of this cluster's machines."""
        ours = {machine["hostname"]: machine for machine in self.maas.machines(agent_name=self.agent)}
        if self.options["state"] == "released" and not self.options["rack_sheet"]:
            fresh = ours.keys() - self.rows.keys()
            self.rows |= {
                name: Row(name=name, bmc_address=None, mac=None, roles=[], rack=None) for name in sorted(fresh)
            }
            self._untouched |= fresh if self.options["retry_failed"] else set()
        others = self.maas.machines_with("hostname", [name for name in self.rows if name not in ours])
        self.machines = {machine["hostname"]: machine for machine in others} | {
            n: m for n, m in ours.items() if n in self.rows
        }
        return set(ours)

    def _advance(self, name: str, is_ours: bool) -> str:
        machine, goal = self.machines.get(name), self.options["state"]
        step = steps.next_step(machine, is_ours, goal, name in self._untouched, name in self._to_redeploy)
        try:
            if machine and goal != "released":
                step = self._check_identity(machine) or step
            if step.verb == "failed":
                raise Refusal(step.reason)
            if machine and is_ours and goal != "released" and step.verb != "release":
                self._annotate(machine)
            if step.verb not in ("wait", "done"):
                self._take(step.verb, self.rows[name], machine)
        except OutcomeUnknown as error:
            # The next look shows whether it happened.
            self._unanswered[name] += 1
            if self._unanswered[name] < ATTEMPTS:
                return "wait"
            self.failures[name] = str(error)
        except Refusal as error:
            self.failures[name] = str(error)
        self._unanswered.pop(name, None)
        self._untouched.discard(name)
        self._to_redeploy.discard(name)
        return "failed" if name in self.failures else step.verb

    def _check_identity(self, machine: Machine) -> Step | None:
        mac = self.rows[machine["hostname"]]["mac"]
        macs = {(interface["mac_address"] or "").lower() for interface in machine["interface_set"]}
        if mac and macs and mac not in macs:
            return Step(
                "failed", f"MAAS's machine of that name lacks the MAC {mac}. Correct the sheet, or delete it there"
            )
        return None

    def _annotate(self, machine: Machine) -> None:
        row, present = self.rows[machine["hostname"]], annotations_of(machine)
        wanted = {CLUSTER: self.options["cluster"], ROLE: ",".join(row["roles"]), RACK: row["rack"] or ""}
        wanted[DEPLOYMENT] = present.get(DEPLOYMENT) or uuid.uuid4().hex
        if machine["status"] in (steps.ALLOCATED, steps.DEPLOYING, steps.DEPLOYED) and any(
            present.get(k, "") != v for k, v in wanted.items()
        ):
            self.changes.note(f"{row['name']}: note the role {wanted[ROLE]} and the rack {wanted[RACK] or 'none'}")
            if not self.check_mode:
                machine |= self.maas.act(machine, "set_workload_annotations", wanted, repeatable=True)

    def _take(self, verb: str, row: Row, machine: Machine | None) -> None:
        options = self.options
        if machine is None and not (row["bmc_address"] and options["bmc_username"] and options["bmc_password"]):
            raise Refusal("MAAS does not know it. To enlist it, give its BMC address, bmc_username and bmc_password")
        if self.check_mode:
            self.changes.note(f"{row['name']}: {', '.join(steps.remaining(verb, options['state']))}")
            return
        if not self._unanswered[row["name"]]:
            self.changes.note(f"{row['name']}: {verb}")
        if machine is None:
            self._enlist(row)
        elif verb == "allocate":
            self.maas.call(
                "POST", "machines/", {"op": verb}, form={"system_id": machine["system_id"], "agent_name": self.agent}
            )
        elif verb == "deploy":
            user_data = options["user_data"] and base64.b64encode(options["user_data"].encode()).decode()
            self.maas.act(
                machine,
                verb,
                {"distro_series": options["distro_series"], "hwe_kernel": options["kernel"], "user_data": user_data},
            )
        else:
            self.maas.act(
                machine, verb, {"erase": True, "quick_erase": True} if verb == "release" and options["erase"] else {}
            )

    def _enlist(self, row: Row) -> None:
        options = self.options
        power = {
            "power_address": row["bmc_address"],
            "power_user": options["bmc_username"],
            "power_pass": options["bmc_password"],
        }
        form = {
            "hostname": row["name"],
            "power_type": options["power_type"],
            **{f"power_parameters_{k}": v for k, v in power.items()},
        }
        known = self.maas.machines(mac_address=row["mac"]) if row["mac"] else []
        if not known:
            more = {"architecture": options["architecture"], "mac_addresses": row["mac"], "commission": False}
            self.maas.call("POST", "machines/", form=form | more)
        elif known[0]["status"] == steps.NEW:
            # It has booted from the network before, and MAAS has made up a name for it.
            self.maas.call("PUT", f"machines/{known[0]['system_id']}/", form=form, repeatable=True)
        else:
            raise Refusal(f"MAAS knows its MAC as {known[0]['hostname']}. Rename that machine, or correct the sheet")
