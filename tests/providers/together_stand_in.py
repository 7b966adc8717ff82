"""Together's GPU clusters API. It checks bodies against the types of Together's SDK, and lets names repeat."""

import base64
import itertools
import typing
from collections.abc import Iterable

import yaml
from loopback import Answer, Service
from together.types import cluster_create_params, cluster_update_params
from together.types.clusters import (
    remediation_approve_params,
    remediation_create_params,
    storage_create_params,
    storage_update_params,
)

KEY = "s3cr3t-of-together"
KUBECONFIG = {
    "current-context": "default",
    "clusters": [{"name": "default", "cluster": {"server": "https://cluster.invalid"}}],
    "users": [{"name": "default", "user": {"token": "s3cr3t-of-kubernetes"}}],
    "contexts": [{"name": "default", "context": {"cluster": "default", "user": "default"}}],
}


def conforms(value, kind):
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Required, typing.Annotated):
        return conforms(value, parts[0])
    if origin is typing.Literal:
        return value in parts
    if origin is typing.Union:
        return any(conforms(value, part) for part in parts)
    if origin in (list, Iterable):
        return isinstance(value, list) and all(conforms(item, parts[0]) for item in value)
    if not hasattr(kind, "__total__"):
        return type(value) is kind
    fields = typing.get_type_hints(kind, include_extras=True)
    required = {name for name, field in fields.items() if typing.get_origin(field) is typing.Required}
    return required <= value.keys() <= fields.keys() and all(
        conforms(item, fields[name]) for name, item in value.items()
    )


def checked(body, kind, **in_path):
    assert conforms(body | in_path, kind), f"{body} is no {kind}"
    return body


class Together(Service):
    PASSING = (Answer(429, Retry_After=0), Answer(409, "busy"), Answer(503))

    def __init__(self):
        super().__init__()
        self.clusters, self.volumes, self.remediations, self.created = {}, {}, [], []
        self.ids, self.last_phase, self.out_of_stock = map(str, itertools.count(1)), "READY", {"east"}
        self.systems, self.omits_empty_lists = ["ubuntu-22.04"], False

    @property
    def options(self):
        return {"url": self.url, "api_key": KEY, "poll_seconds": 0.001}

    def handle(self, request):
        if request.headers["User-Agent"].startswith("Python-urllib"):
            raise Answer(403, "error code: 1010")
        answer = self.route(request)
        return without_empty_lists(answer) if self.omits_empty_lists else answer

    def route(self, request):
        if request.headers["Authorization"] != f"Bearer {KEY}":
            raise Answer(401, {"error": "bad key"})
        match [request.method, *request.path.removeprefix("/v1/compute/").split("/")]:
            case ["GET", "regions"]:
                gpus = {"old": "H200_SXM", "east": "H100_SXM", "west": "H100_SXM"}
                return {"regions": [region(name, gpu, self.systems) for name, gpu in gpus.items()]}
            case ["GET", "clusters"]:
                self.pass_time()
                return {"clusters": list(self.clusters.values())}
            case ["POST", "clusters"]:
                return self.create(checked(request.json, cluster_create_params.ClusterCreateParams))
            case ["GET", "clusters", "storage", "volumes"]:
                return {"volumes": list(self.volumes.values())}
            case ["POST", "clusters", "storage", "volumes"]:
                return self.add_volume(checked(request.json, storage_create_params.StorageCreateParams))
            case ["PUT", "clusters", "storage", "volumes"]:
                body = checked(request.json, storage_update_params.StorageUpdateParams)
                return self.volumes[body["volume_id"]].update(body)
            case ["DELETE", "clusters", "storage", "volumes", volume] if volume in self.volumes:
                if any(self.volumes[volume] in cluster["volumes"] for cluster in self.clusters.values()):
                    raise Answer(400, "the volume is attached")
                return {"success": bool(self.volumes.pop(volume))}
            case ["PUT", "clusters", cluster]:
                return self.update(cluster, checked(request.json, cluster_update_params.ClusterUpdateParams))
            case ["DELETE", "clusters", cluster] if cluster in self.clusters:
                return self.clusters[cluster].update(status="Deleting")
            case ["GET", "clusters", _, "instances", "-", "remediations"]:
                # The first page is always empty.
                more = not request.one("page_token")
                return {
                    "remediations": [] if more else self.remediations,
                    "has_next": more,
                    "next_page_token": "2" if more else "",
                }
            case ["POST", "clusters", cluster, "instances", instance, "remediations"]:
                body = checked(request.json, remediation_create_params.RemediationCreateParams, cluster_id=cluster)
                return self.remediations.append(
                    body | {"id": next(self.ids), "instance_id": instance, "state": "PENDING_APPROVAL"}
                )
            case ["POST", "clusters", cluster, "instances", instance, "remediations", number, verb]:
                if verb == "approve":
                    checked(
                        request.json,
                        remediation_approve_params.RemediationApproveParams,
                        cluster_id=cluster,
                        instance_id=instance,
                    )
                state = {"approve": "PENDING", "reject": "CANCELLED", "cancel": "CANCELLED"}[verb]
                return next(each for each in self.remediations if each["id"] == number).update(state=state)
        raise Answer(404, {"error": "not found"})

    def add_volume(self, body):
        number = next(self.ids)
        self.volumes[number] = body | {"volume_id": number, "status": "available"}
        return self.volumes[number]

    def update(self, number, body):
        """A count that is left out stays as it is, and the reserved GPUs are a part of the total."""
        cluster = self.clusters[number]
        assert "num_reserved_gpus" not in body or cluster["billing_type"] == "RESERVED"
        cluster.update(body)
        assert cluster["num_reserved_gpus"] <= cluster["num_gpus"]

    def create(self, body):
        assert body["num_gpus"] % 8 == 0
        assert body["cluster_type"] != "SLURM" or body["slurm_shm_size_gib"]
        region_name, driver, cuda, _ = body["nvidia_version_id"].split("/")
        assert region_name == body["region"]
        if body["region"] in self.out_of_stock:
            raise Answer(409, {"error": "Out of stock in the requested region"})
        volume = (
            self.add_volume(body["shared_volume"])
            if "shared_volume" in body
            else self.volumes.get(body.get("volume_id"))
        )
        cluster = body | {
            "cluster_id": next(self.ids),
            "status": "InstallingDrivers",
            "volumes": [volume] if volume else [],
            "num_reserved_gpus": body["num_gpus"] if body["billing_type"] == "RESERVED" else 0,
        }
        cluster |= {
            "nvidia_driver_version": driver,
            "cuda_version": cuda,
            "gpu_worker_nodes": [],
            "phase_transitions": [],
        }
        cluster["kube_config"] = base64.b64encode(yaml.safe_dump(KUBECONFIG).encode()).decode()
        self.clusters[cluster["cluster_id"]] = cluster
        self.created.append(body)
        return cluster

    def pass_time(self):
        """One node arrives with each look."""
        for number, cluster in list(self.clusters.items()):
            nodes = cluster["gpu_worker_nodes"] = cluster["gpu_worker_nodes"][: cluster["num_gpus"] // 8]
            if cluster["status"] == "Deleting":
                for volume in self.clusters.pop(number)["volumes"]:
                    if not volume.get("is_lifecycle_independent"):
                        del self.volumes[volume["volume_id"]]
            elif len(nodes) < cluster["num_gpus"] // 8:
                name = f"gpu-{len(nodes)}"
                nodes.append(
                    {
                        "host_name": name,
                        "instance_id": f"i-{name}",
                        "num_gpus": 8,
                        "status": "ok",
                        "phase_transitions": phases("NODE_PHASE_RUNNING"),
                    }
                )
            else:
                cluster["phase_transitions"] = phases(f"CLUSTER_PHASE_{self.last_phase}")
                cluster["status"] = "Ready" if self.last_phase == "READY" else "RunningAcceptanceTests"


def phases(name):
    return [{"phase": name, "transition_time": "2026-01-01T00:00:00Z"}]


def region(name, gpu, systems):
    drivers = [
        {"id": f"{name}/{driver}/{cuda}/{system}", "nvidia_driver_version": driver, "cuda_version": cuda, "os": system}
        for driver, cuda in (("560", "12.6"), ("570", "12.8"))
        for system in systems
    ]
    return {"name": name, "supported_instance_types": [gpu], "driver_versions": drivers}


def without_empty_lists(value):
    """As a server that turns protocol buffers into JSON may answer."""
    if isinstance(value, dict):
        return {key: without_empty_lists(item) for key, item in value.items() if item != []}
    return [without_empty_lists(item) for item in value] if isinstance(value, list) else value
