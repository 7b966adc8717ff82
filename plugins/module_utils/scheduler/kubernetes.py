"""The scheduler interface, for Kubernetes. A job is a pod, and its id is NAMESPACE/NAME."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Literal

from ..errors import Refusal
from ..kubernetes import places, pods, trial_pod
from ..kubernetes.api import MANAGER, Api, Object, Rejected
from .interface import Demand, Job, NodeState, Reservation, Resource, TrialResult

NODES, PODS = "/api/v1/nodes", "/api/v1/pods"
REASON, NOTE = f"{places.DOMAIN}/reason", f"{places.DOMAIN}/health"
# Slinky drains the Slurm node on a cordoned node with this reason.
SLINKY_REASON = "nodeset.slinky.slurm.net/node-cordon-reason"
# Kubernetes deletes the pods of a node with this taint at once, without waiting for its kubelet.
OUT_OF_SERVICE = {"key": "node.kubernetes.io/out-of-service", "value": "railyard", "effect": "NoExecute"}
CONTROL_PLANE_TAINT = "node-role.kubernetes.io/control-plane"
PHASES: dict[str, Literal["waiting", "running", "failed", "over"]] = {"Succeeded": "over", "Failed": "failed"}


def state_of(node: Object, work: Sequence[Object] = ()) -> NodeState:
    metadata, spec = node["metadata"], node["spec"]
    conditions = node["status"].get("conditions", [])
    is_ready = any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)
    fenced, (reason, since) = bool(spec.get("unschedulable")), _cordon_of(node)
    gpus = metadata.get("labels", {}).get(places.GPU_COUNT_LABEL, "")
    return NodeState(
        answers=is_ready,
        fenced=fenced,
        down=any(taint["key"] == OUT_OF_SERVICE["key"] for taint in spec.get("taints", [])),
        idle=not work,
        reason=reason,
        note=metadata.get("annotations", {}).get(NOTE, ""),
        gpus=int(gpus) if gpus.isdecimal() else 0,
        allocated_gpus=sum(map(pods.gpus, work)),
        label=("Ready" if is_ready else "NotReady") + (",SchedulingDisabled" if fenced else ""),
        since=since,
        can_be_spare=False,
    )


def _cordon_of(node: Object) -> tuple[str, float]:
    """Why and since when. A cordon has no reason of its own, but the API server records who set it.

    So the annotation of an earlier cordon never makes an administrator's look like Railyard's.
    """
    if not node["spec"].get("unschedulable"):
        return "", 0
    entries = node["metadata"].get("managedFields", [])
    setters = [entry for entry in entries if "f:unschedulable" in entry.get("fieldsV1", {}).get("f:spec", {})]
    setter = min(setters, key=lambda entry: entry["manager"] == MANAGER, default={"manager": "somebody"})
    own_reason = node["metadata"].get("annotations", {}).get(REASON) if setter["manager"] == MANAGER else None
    return own_reason or f"cordoned by {setter['manager']}", pods.seconds(setter.get("time"))


def job_of(pod: Object) -> Job:
    node, status = pod["spec"].get("nodeName"), pod["status"]
    phase: Literal["waiting", "running", "ending", "failed", "over"] = "running" if node else "waiting"
    if "deletionTimestamp" in pod["metadata"]:
        phase = "ending"
    return Job(
        id=pods.name_of(pod),
        user=pod["metadata"]["namespace"],
        phase=PHASES.get(status.get("phase", ""), phase),
        nodes=[node] if node else [],
        gpus=pods.gpus(pod),
        may_move=bool(pods.owner(pod)),
        started=pods.seconds(pod["metadata"]["creationTimestamp"]),
    )


class KubernetesScheduler:
    """With `own_name`, it has only that node's credentials, and sees no other node's pods."""

    def __init__(self, api: Api, own_name: str | None = None) -> None:
        self._api, self._own_name = api, own_name

    def node(self, name: str) -> NodeState | None:
        found = self._api.get(f"{NODES}/{name}")
        if found is None or not _takes_pods(found):
            return None
        return state_of(found, [] if self._own_name else self._work(name))

    def nodes(self) -> dict[str, NodeState]:
        work: dict[str, list[Object]] = {}
        for pod in [] if self._own_name else self._work():
            work.setdefault(pod["spec"].get("nodeName", ""), []).append(pod)
        named = {node["metadata"]["name"]: node for node in self._api.items(NODES) if _takes_pods(node)}
        return {name: state_of(node, work.get(name, [])) for name, node in named.items()}

    def jobs_on(self, name: str) -> list[str]:
        return [pods.name_of(pod) for pod in self._work(name)]

    def jobs(self, node: str | None = None) -> list[Job]:
        """A pod that has failed is left out, because its owner has already replaced it."""
        return [job_of(pod) for pod in self._work(node)]

    def job(self, job: str) -> Job | None:
        pod = self._api.get(pods.path_of(job))
        return job_of(pod) if pod else None

    def gpus_held(self, job: str, node: str) -> set[int]:
        """The API does not say which, so a pod with any GPU counts as holding them all."""
        found, state = self.job(job), self.node(node)
        return set(range(state.gpus)) if found and found.gpus and state else set()

    def reservations(self) -> list[Reservation]:
        return []

    def busy_nodes(self, among: Collection[str] | None = None) -> set[str]:
        work = self._work(next(iter(among))) if among is not None and len(among) == 1 else self._work(self._own_name)
        busy = {pod["spec"]["nodeName"] for pod in work if "nodeName" in pod["spec"]}
        return busy if among is None else busy.intersection(among)

    def job_counts(self) -> Counter[str]:
        return Counter(demand.state for demand in self.demands())

    def demands(self) -> list[Demand]:
        return [Demand("running" if job.nodes else "pending", job.user, "kubernetes", job.gpus) for job in self.jobs()]

    def local_work(self, disturbed: Collection[Resource]) -> list[str]:
        """Only the API server knows which of a host's containers are somebody's work."""
        return [f"pod {name} runs here" for name in self.jobs_on(self._own_name)] if self._own_name else []

    def fence(self, names: Sequence[str], reason: str) -> None:
        self._set_cordon(names, reason)

    def release(self, names: Sequence[str]) -> None:
        for name in names:
            self._set_taint(name, is_wanted=False)
        self._set_cordon(names, None)

    def cancel_fence(self, names: Sequence[str]) -> None:
        self._set_cordon(names, None)

    def give_up(self, name: str, reason: str) -> None:
        self._set_cordon([name], reason)
        self._set_taint(name, is_wanted=True)

    def vacate(self, names: Collection[str]) -> None:
        unfinished = self._api.items(PODS, fieldSelector=pods.UNFINISHED)
        for pod in pods.next_to_evict(unfinished, names, time.time()):
            with suppress(Rejected):  # Its disruption budget forbids it for now, or it has gone.
                self.move_job(pods.name_of(pod))

    def set_note(self, name: str, note: str) -> None:
        self._api.patch(f"{NODES}/{name}", {"metadata": {"annotations": {NOTE: note or None}}}, "railyard-health")

    def move_job(self, job: str) -> None:
        """Kubernetes refuses this while the pod's disruption budget is spent."""
        namespace, _, name = job.partition("/")
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"namespace": namespace, "name": name}}
        self._api.send("POST", f"{pods.path_of(job)}/eviction", eviction)

    def put_first(self, job: str) -> None:
        """A pod's place in the queue follows from its priority, which cannot change."""

    def tell_owner(self, job: str, text: str) -> None:
        """As an event, which `kubectl describe` and `kubectl events` show."""
        if pod := self._api.get(pods.path_of(job)):
            subject = {key: pod["metadata"][key] for key in ("namespace", "name", "uid")}
            event = {
                "metadata": {"generateName": "railyard-"},
                "involvedObject": subject | {"apiVersion": "v1", "kind": "Pod"},
                "source": {"component": "railyard"},
                "lastTimestamp": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
                "type": "Warning",
                "reason": "NodeFault",
                "message": text,
            }
            self._api.send("POST", f"/api/v1/namespaces/{subject['namespace']}/events", event)

    def run_test_job(self, candidates: Sequence[str], seconds: int) -> TrialResult:
        states = self.nodes()
        idle = [name for name in candidates if name in states and states[name].takes_jobs and states[name].idle]
        if not idle:
            return TrialResult("not run", "no idle node in Kubernetes")
        name = max(idle, key=lambda name: states[name].gpus)
        with_gpu = places.GPU_PLUGIN_LABEL in self._known(name)["metadata"]["labels"]
        if obstacle := trial_pod.run(self._api, name, with_gpu, seconds):
            if self.jobs_on(name):
                return TrialResult("not run", f"other pods came first on {name}")
            return TrialResult("failed", f"a pod did not start on {name}: {obstacle}", [name])
        return TrialResult("passed", f"on {name}, as a pod", [name])

    def _work(self, node: str | None = None) -> list[Object]:
        selector = pods.UNFINISHED + (f",spec.nodeName={node}" if node else "")
        return list(filter(pods.is_work, self._api.items(PODS, fieldSelector=selector)))

    def _known(self, name: str) -> Object:
        if (node := self._api.get(f"{NODES}/{name}")) is None:
            raise Refusal(f"Kubernetes has no node {name}. Run site.yml.")
        return node

    def _set_cordon(self, names: Sequence[str], reason: str | None) -> None:
        annotations = {REASON: reason, SLINKY_REASON: reason}
        changes = {"metadata": {"annotations": annotations}, "spec": {"unschedulable": True if reason else None}}
        for name in names:
            self._api.patch(f"{NODES}/{name}", changes)

    def _set_taint(self, name: str, is_wanted: bool) -> None:
        node = self._known(name)
        present = node["spec"].get("taints", [])
        if (OUT_OF_SERVICE in [{key: taint.get(key) for key in OUT_OF_SERVICE} for taint in present]) == is_wanted:
            return
        taints = [taint for taint in present if taint["key"] != OUT_OF_SERVICE["key"]]
        # The list is replaced as a whole, so it must still be the one that was read.
        unchanged = {"resourceVersion": node["metadata"]["resourceVersion"]}
        wanted = [*taints, OUT_OF_SERVICE] if is_wanted else taints
        self._api.patch(f"{NODES}/{name}", {"metadata": unchanged, "spec": {"taints": wanted}})


def _takes_pods(node: Object) -> bool:
    return all(taint["key"] != CONTROL_PLANE_TAINT for taint in node["spec"].get("taints", []))
