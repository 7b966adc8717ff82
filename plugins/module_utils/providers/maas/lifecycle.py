"""Takes all the machines of a rack sheet towards one state, side by side."""

from __future__ import annotations

import base64
import uuid
from collections.abc import Mapping
from typing import Any

from ...errors import Refusal
from ...module import Changes
from ..hosts import owned_name
from ..http import Rejected
from ..rack_sheet import Row
from . import bmc, checks, configuration, membership, steps
from .client import BmcFailure, Maas, Request
from .membership import CLUSTER, DEPLOYMENT, OWNER, RACK, ROLE, Seen
from .records import Status, address, annotations_of, lacks_hardware_data, macs_of
from .rounds import Deployment, Report, Rounds
from .settings import Settings
from .steps import Step

# site.yml brings back all that these roles keep on a machine. A login node may have users' own files.
ROLES_WITHOUT_DATA = frozenset(("gpu_nodes", "cpu_nodes"))
STEPS_THAT_USE_THE_BMC = ("commission", "test", "deploy", "release", "power_on")


class Lifecycle(Rounds):
    def __init__(
        self,
        options: Mapping[str, Any],
        rows: list[Row],
        settings: Mapping[str, Settings],
        changes: Changes,
        check_mode: bool,
    ) -> None:
        secrets = {secret for own in settings.values() for secret in own.secrets}
        super().__init__(
            Maas({**options, "secrets": sorted(secrets, key=len, reverse=True)}), options, changes, check_mode
        )
        self.rows, self.settings = {row["name"]: row for row in rows}, settings
        if unknown := sorted(set(options["redeploy"]) - set(self.rows)):
            raise Refusal(f"redeploy names {', '.join(unknown)}, which the rack sheet lacks. Correct it.")
        self._enlister = bmc.Enlister(self.maas)
        self._deployed: list[Deployment] = []
        self._needs_redeploy: dict[str, list[str]] = {}

    def start(self) -> None:
        self.look_again(list(self.rows))
        # Asked for here, so that a MAAS that does not answer fails the run and not each machine.
        self.region.user  # noqa: B018
        if self.options["steps_taken"] is None:
            jobs = [job for name in self.rows if name not in self.failures and (job := self._job(name))]
            self.notices += checks.check(jobs, self.region, self.options["subnet"])

    def look_again(self, names: list[str]) -> None:
        found = membership.look_up(self.maas, self.options["cluster"], "hostname", names)
        by_name = {seen.machine["hostname"]: seen for seen in found}
        self.seen |= {name: by_name.get(name) for name in names}

    def report(self) -> Report:
        report = super().report()
        report["deployed"] = sorted(self._deployed, key=lambda deployment: deployment["name"])
        report["needs_redeploy"] = dict(sorted(self._needs_redeploy.items()))
        return report

    def decide(self, name: str) -> Step:
        row, seen = self.rows[name], self.seen[name]
        roles, needs_configuring = set(row["roles"]), False
        if seen is None:
            if not bmc.can_log_in(row, self.settings[name]):
                raise Refusal(
                    "MAAS does not know it, or hides it from this key."
                    " To enlist it, give its BMC address, bmc_username and bmc_password"
                )
        else:
            if row["mac"] and macs_of(seen.machine) and row["mac"] not in macs_of(seen.machine):
                raise Refusal(
                    f"MAAS's machine of that name lacks the MAC {row['mac']}. Correct the sheet, or delete it there"
                )
            roles.update(filter(None, annotations_of(seen.machine).get(ROLE, "").split(",")))
            needs_configuring = self._is_configurable(seen) and bool(self._corrections(name))
        intent = self.intent(
            name,
            redeploy=name in self.options["redeploy"],
            needs_configuring=needs_configuring,
            holds_data=not roles <= ROLES_WITHOUT_DATA,
        )
        step = steps.next_step(seen, intent)
        if step.verb == "release":
            # A rule that does not fit must stop the machine while it still has its system.
            self._corrections(name)
        return step

    def take(self, name: str, step: Step) -> None:
        seen = self.seen[name]
        if seen and seen.is_member and step.verb in ("wait", "done", "deploy", "power_on"):
            self._annotate(name, is_new_deployment=step.verb == "deploy")
        if step.verb == "done":
            self._finish(name)
        elif step.is_request and self.check_mode:
            self._foresee(name, step.verb)
        elif step.verb in STEPS_THAT_USE_THE_BMC:
            self._send_through_bmc(name, step.verb)
        elif step.is_request:
            self._send(name, step.verb)

    def _is_configurable(self, seen: Seen) -> bool:
        if self.options["state"] == "enlisted" or lacks_hardware_data(seen.machine):
            return False
        status = seen.machine["status"]
        return status == Status.READY or (status == Status.ALLOCATED and seen.is_member)

    def _corrections(self, name: str) -> list[Request]:
        return configuration.corrections(self.machine(name), self.settings[name], self.region)

    def _steps_ahead(self, name: str, verb: str) -> list[str]:
        settings = self.settings[name]
        if verb in ("enlist", "commission", "test"):
            will_configure = bool(settings.network or settings.disks or settings.kernel_arguments)
        else:
            will_configure = verb in ("configure", "release") and bool(self._corrections(name))
        return [each for each in steps.remaining(verb, self.options["state"]) if will_configure or each != "configure"]

    def _job(self, name: str) -> checks.Job | None:
        """Return what lies ahead of a machine, or None if this run will leave it alone."""
        seen, settings = self.seen[name], self.settings[name]
        machine = seen.machine if seen else None
        try:
            step = self.decide(name)
            if step.is_request:
                return checks.Job(self.rows[name], settings, machine, self._steps_ahead(name, step.verb))
        except Refusal:
            # It is named in the first round. What is wrong for all, such as a missing subnet, is still to be found.
            return checks.Job(self.rows[name], settings, machine, [])
        if step.verb == "wait" and seen and (not seen.is_member or seen.machine["status"] != Status.DEPLOYING):
            # It is on its way to Ready, from an earlier run.
            ahead = self._steps_ahead(name, "test")[1:]
            return checks.Job(self.rows[name], settings, machine, ahead)
        return None

    def _foresee(self, name: str, verb: str) -> None:
        if verb == "enlist":
            self._enlister.request(self.rows[name], self.settings[name])
        self.changes.note(f"{name}: {', '.join(self._steps_ahead(name, verb)).replace('_', ' ')}")
        if verb in ("configure", "release"):
            for request in self._corrections(name):
                self.changes.note(f"{name}: {request.description}")

    def _send_through_bmc(self, name: str, verb: str) -> None:
        self._correct_bmc(name)
        try:
            self._send(name, verb)
        except BmcFailure as failure:
            # A login can be good enough to read the power state, and still not be allowed to change it.
            if not self._correct_bmc(name, failure):
                raise
            self._send(name, verb)

    def _send(self, name: str, verb: str) -> None:
        settings = self.settings[name]
        tests = None if settings.hardware_tests is None else ",".join(settings.hardware_tests) or "none"
        if verb == "enlist":
            self._enlist(name)
        elif verb == "commission":
            self._correct_architecture(name)
            skip_bmc_config = 1 if settings.skip_bmc_config else None
            self.operate(name, verb, {"testing_scripts": tests, "skip_bmc_config": skip_bmc_config})
        elif verb == "test" and tests == "none":
            self.operate(name, "override_failed_testing", {"comment": "Railyard's hardware_tests is empty."})
        elif verb == "test":
            self.operate(name, verb, {"testing_scripts": tests})
        elif verb == "configure":
            configuration.apply(
                self.machine(name), settings, self.region, lambda what: self.changes.note(f"{name}: {what}")
            )
        elif verb == "allocate":
            form = {"system_id": self.machine(name)["system_id"], "agent_name": owned_name(self.options["cluster"])}
            self.operate(name, verb, form, path="machines/")
        elif verb == "deploy":
            user_data = settings.user_data and base64.b64encode(settings.user_data.encode()).decode()
            image = {"distro_series": settings.distro_series, "hwe_kernel": settings.kernel}
            self.operate(name, verb, image | {"user_data": user_data})
        elif verb == "release":
            self.release(name)
        else:
            self.operate(name, verb)

    def _enlist(self, name: str) -> None:
        request = self._enlister.request(self.rows[name], self.settings[name])
        self.maas.send_once(request, lambda: bool(self.maas.machines(hostname=name)))
        self.changes.note(f"{name}: {request.description}")
        if request.method == "PUT" and self.options["state"] == "enlisted":
            # No later step of this run would give the renamed machine its BMC.
            self.look_again([name])
            self._correct_bmc(name)

    def _correct_bmc(self, name: str, failure: BmcFailure | None = None) -> bool:
        """Return whether anything had to be corrected."""
        try:
            request = bmc.correction(self.maas, self.machine(name), self.rows[name], self.settings[name], failure)
        except Rejected as error:
            # Only an administrator may read a BMC's settings, but anybody may deploy with those that MAAS has.
            if error.status != 403:
                raise
            return False
        if request:
            self._update(name, request)
        return request is not None

    def _correct_architecture(self, name: str) -> None:
        """A machine that was enlisted under the wrong one gets a kernel that it cannot boot."""
        machine, architecture = self.machine(name), self.settings[name].architecture
        if architecture not in (None, machine["architecture"]):
            path, form = f"machines/{machine['system_id']}/", {"architecture": architecture}
            self._update(name, Request(f"set its architecture to {architecture}", path, form=form, method="PUT"))

    def _update(self, name: str, request: Request) -> None:
        reply = self.maas.call(request.method, request.path, form=request.form, repeatable=True)
        self.machine(name).update({"power_type": reply["power_type"], "architecture": reply["architecture"]})
        self.changes.note(f"{name}: {request.description}")

    def _annotate(self, name: str, is_new_deployment: bool) -> None:
        machine, row, user = self.machine(name), self.rows[name], self.region.user.name
        if machine["status"] not in (Status.ALLOCATED, Status.DEPLOYING, Status.DEPLOYED):
            return
        present = annotations_of(machine)
        wanted = {CLUSTER: self.options["cluster"], ROLE: ",".join(row["roles"]), RACK: row["rack"] or ""}
        differs = any(present.get(key, "") != value for key, value in wanted.items())
        # An earlier deployment's annotations can still be there. Its id would keep the new host key from being learnt.
        if is_new_deployment or not present.get(DEPLOYMENT):
            wanted |= {DEPLOYMENT: uuid.uuid4().hex, OWNER: user}
        elif not differs:
            return
        change = f"note the role {wanted[ROLE]} and the rack {wanted[RACK] or 'none'}"
        if machine["owner"] != user:
            fix = f"Use the key of {machine['owner']}" if machine["owner"] else "It has none, so redeploy it"
            raise Refusal(f"MAAS lets only its owner {change}. {fix}")
        if machine["locked"]:
            raise Refusal(f"it is locked. To {change}, unlock it in MAAS and run this again")
        if not self.check_mode:
            reply = self.maas.act(machine, "set_workload_annotations", wanted, repeatable=True)
            machine["workload_annotations"] = annotations_of(reply)
        if differs or not is_new_deployment:
            self.changes.note(f"{name}: {change}")

    def _finish(self, name: str) -> None:
        seen = self.seen[name]
        if not (seen and seen.is_member and seen.machine["status"] == Status.DEPLOYED):
            return
        machine = seen.machine
        found = address(machine, self.options["subnet"]) or machine["fqdn"]
        self._deployed.append(Deployment(name=name, address=found, deployment=annotations_of(machine).get(DEPLOYMENT)))
        if seen.owner not in (None, self.region.user.name, *self.options["owners"]):
            self.notices.append(f"{name} is deployed under this cluster's name, but by the MAAS user {seen.owner}.")
        if differences := configuration.differences(machine, self.settings[name], self.region):
            self._needs_redeploy[name] = differences
