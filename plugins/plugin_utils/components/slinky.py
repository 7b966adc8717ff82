"""Slinky: a Slurm cluster of its own, in pods."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypedDict

from ...module_utils.errors import Finding, Refusal
from ...module_utils.kubernetes import places, volumes
from ...module_utils.kubernetes.api import Object
from ...module_utils.kubernetes.charts import Chart
from ...module_utils.records import CONTROL_PLANE, Node
from ...module_utils.slurm import config, safety, syntax
from ..planning import scripts, slurm_values, sssd, users
from ..planning.component import Component
from ..planning.context import ClusterContext, HostContext
from ..planning.entries import as_lines
from ..planning.inputs import Inputs, Settings
from ..planning.kubernetes import addons, helm, membership, record
from ..planning.shapes import CHART, VERSION
from . import directory, kubernetes

API, NAMESPACE, NAME = "slinky.slurm.net/v1beta1", "slurm", "slurm"
IMAGES = ("slurmctld", "slurmrestd", "slurmd", "slurm_login", "slurm_helper")
# The operator sets these itself, or they name hosts and files that its pods do not have.
HOST_KEYS = frozenset(
    key.lower()
    for key in (*safety.RESTART_KEYS, *syntax.REPEATABLE, *syntax.LINE_KEYS, "ClusterName", "JobSubmitPlugins")
)
HOST_KEY_PREFIXES = ("accountingstorage", "auth", "topology")
REFERENCES = dict(
    zip(
        scripts.HOOK_KINDS,
        ("prologScriptRefs", "epilogScriptRefs", "prologSlurmctldScriptRefs", "epilogSlurmctldScriptRefs"),
        strict=True,
    )
)
CA_FOLDER, CA_NAME = "/etc/directory-ca", "ca.pem"
# Without a directory, only root can log in.
LOCAL_USERS = (
    "[sssd]\nservices = nss,pam\ndomains = local\n"
    "[domain/local]\nid_provider = proxy\nproxy_lib_name = files\nauth_provider = none\n"
)


class ClusterPlan(TypedDict):
    is_enabled: bool
    helm: helm.Helm
    charts: list[Chart]
    unwanted_charts: list[Chart]
    objects: list[Object]
    # Secrets that are made once, with random content under this key.
    random_secrets: dict[str, str]
    namespace: str
    # The role adds the directory's password.
    sssd_conf: str
    has_password: bool


def plan_host(context: HostContext) -> None:
    settings = context.inputs.settings
    if settings["slinky_enabled"]:
        context.fetches[f"{settings['slinky_charts']} {settings['slinky_version']}, with their images"] = (
            "slinky_charts"
        )
        context.fetches |= {addons.image(settings, name): kubernetes.MIRRORS for name in IMAGES}


def plan_cluster(cluster: ClusterContext) -> ClusterPlan | None:
    settings, is_enabled = cluster.inputs.settings, cluster.inputs.settings["slinky_enabled"]
    if not cluster.inputs.control_plane:
        return None
    values: dict[str, Object] = {"slurm-operator-crds": {}, "slurm-operator": {"certManager": {"enabled": False}}}
    source, version = settings["slinky_charts"].rstrip("/"), settings["slinky_version"]
    namespace = places.SLINKY_OPERATOR_NAMESPACE
    definitions, operator = (
        Chart(release=name, namespace=namespace, source=f"{source}/{name}", version=version, values=own)
        for name, own in values.items()
    )
    return ClusterPlan(
        is_enabled=is_enabled,
        helm=helm.plan(cluster, is_enabled),
        charts=[definitions, operator] if is_enabled else [],
        # The definitions stay, since removing them would delete the site's own objects of those kinds.
        unwanted_charts=[] if is_enabled else [operator],
        objects=_objects(cluster) if is_enabled else [],
        random_secrets={"slurm-key": "slurm.key", "slurm-jwt-key": "jwt.key"} if is_enabled else {},
        namespace=NAMESPACE,
        sssd_conf=_sssd_conf(settings) if is_enabled else "",
        has_password=bool(is_enabled and settings["directory_enabled"] and settings["directory_bind_dn"]),
    )


def _objects(cluster: ClusterContext) -> list[Object]:
    inputs, mounts = cluster.inputs, cluster.ask(kubernetes.shared_mounts)
    sets: dict[str, list[Node]] = {}
    for _, node in sorted(cluster.all_records.items()):
        if membership.is_worker(node) and (name := node["kubernetes"]["labels"].get(record.SLINKY_SET)):
            sets.setdefault(name, []).append(node)
    conf = {key: value for key, value in inputs.settings["slurm_conf"].items() if _applies_in_pods(key)}
    if left_out := sorted(inputs.settings["slurm_conf"].keys() - conf.keys()):
        cause = f"Slinky does not get {', '.join(left_out)} of slurm_conf, which belong to hosts"
        cluster.warnings.append(Finding("", cause, "Its operator chooses those itself."))
    lines = [*syntax.lines(syntax.merge({"GresTypes": "gpu"}, conf)), *_partition_lines(inputs.settings, sets)]
    files = {"gres.conf": "AutoDetect=nvidia\n"}
    return [
        addons.new("v1", "Namespace", NAMESPACE),
        *addons.mount_claims(NAMESPACE, mounts),
        addons.new("v1", "ConfigMap", "slurm-files", NAMESPACE, data=files),
        addons.new("v1", "ConfigMap", "directory-ca", NAMESPACE, data={CA_NAME: inputs.settings["directory_ca"] or ""}),
        _controller(inputs.settings, as_lines(lines)),
        _part("RestApi", NAME, slurmrestd=_container(inputs.settings, "slurmrestd")),
        *(_node_set(inputs.settings, name, nodes[0]) for name, nodes in sets.items()),
        _login_set(inputs, mounts),
    ]


def _applies_in_pods(key: str) -> bool:
    return key.lower() not in HOST_KEYS and not key.lower().startswith(HOST_KEY_PREFIXES)


def _partition_lines(settings: Settings, sets: dict[str, list[Node]]) -> list[str]:
    declared = settings["slurm_partitions"]
    lines = []
    for partition in declared or config.DEFAULT_PARTITIONS:
        members = [name for name, nodes in sets.items() if set(partition["groups"]).intersection(nodes[0]["groups"])]
        if members:
            own = {"Nodes": members, "Default": partition["default"]}
            lines.append(syntax.line("PartitionName", partition["name"], syntax.merge(own, partition["options"])))
    return lines


def _controller(settings: Settings, conf: str) -> Object:
    spec = {
        "clusterName": f"{slurm_values.cluster_name(settings)}-slinky",
        "slurmKeyRef": {"name": "slurm-key", "key": "slurm.key"},
        "jwtKeyRef": {"name": "slurm-jwt-key", "key": "jwt.key"},
        "slurmctld": _container(settings, "slurmctld"),
        "reconfigure": _container(settings, "slurmctld"),
        "logfile": _container(settings, "slurm_helper"),
        "extraConf": conf,
        "configFileRefs": [{"name": "slurm-files"}],
        "persistence": {
            "enabled": True,
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": "4Gi"}},
        },
        **{field: [{"name": _script_map(kind)}] for kind, field in REFERENCES.items()},
    }
    return addons.new(API, "Controller", NAME, NAMESPACE, spec=spec)


def _node_set(settings: Settings, name: str, sample: Node) -> Object:
    labels, limits = sample["kubernetes"]["labels"], {}
    if gpus := labels.get(places.GPU_COUNT_LABEL):
        limits[places.GPU_RESOURCE] = gpus
    if record.RDMA in labels and settings["kubernetes_rdma_plugin"]:
        limits[addons.RDMA_RESOURCE] = "1"
    mounted, pod = _mounts(sample["kubernetes"]["mounts"])
    return _part(
        "NodeSet",
        name,
        scalingMode="DaemonSet",
        slurmd=_container(settings, "slurmd") | mounted | {"resources": {"limits": limits}},
        logfile=_container(settings, "slurm_helper"),
        extraConf=f"Gres=gpu:{gpus}" if gpus else "",
        partition={"enabled": False},
        template={"spec": pod | {"nodeSelector": {record.SLINKY_SET: name}}},
    )


def _login_set(inputs: Inputs, mounts: dict[str, bool]) -> Object:
    settings, (mounted, pod) = inputs.settings, _mounts(mounts)
    accounts = users.plan_users(settings, inputs.stored)[0] if settings["users_enabled"] else []
    keys = [key for user in accounts if user["admin"] and not user["locked"] for key in user["ssh_keys"]]
    mounted["volumeMounts"].append({"name": "directory-ca", "mountPath": CA_FOLDER})
    pod["volumes"].append({"name": "directory-ca", "configMap": {"name": "directory-ca"}})
    return _part(
        "LoginSet",
        "login",
        login=_container(settings, "slurm_login") | mounted,
        initconf=_container(settings, "slurm_helper"),
        rootSshAuthorizedKeys=as_lines(keys),
        sssdConfRef={"name": "sssd", "key": "sssd.conf"},
        service={"spec": {"type": "NodePort"}, "nodePort": settings["slinky_login_port"]},
        template={"spec": pod},
    )


def _sssd_conf(settings: Settings) -> str:
    if not settings["directory_enabled"] or len(settings["directory_id_range"]) != 2:
        return LOCAL_USERS
    allowed = sorted({*settings["directory_admin_groups"], *directory.login_groups(settings)})
    text = sssd.render(settings, allowed, only_runs_jobs=False).replace(sssd.CA_FILE, f"{CA_FOLDER}/{CA_NAME}")
    return text.replace("[sssd]\n", "[sssd]\nservices = nss,pam\n")  # A pod has no systemd to start them.


def script_maps(deployment: Mapping[str, Any]) -> list[Object]:
    """`deployment` is what planning.scripts makes of the operator's scripts."""
    texts: dict[str, dict[str, str]] = {kind: {} for kind in REFERENCES}
    for entry in deployment["files"]:
        *_, kind, name = entry["path"].split("/")
        if "secret_content" in entry:
            raise Refusal(f"Slinky would show the secret script {name[4:]} of scripts_{kind} to others. Take it out.")
        if "content" in entry:
            texts[kind][name] = entry["content"]
    return [addons.new("v1", "ConfigMap", _script_map(kind), NAMESPACE, data=data) for kind, data in texts.items()]


def _script_map(kind: str) -> str:
    return kind.replace("_", "-")


def _mounts(mounts: dict[str, bool]) -> tuple[Object, Object]:
    """For a container, and for its pod."""
    names = {volumes.mount_name(path): path for path in mounts}
    mounted = [{"name": name, "mountPath": path} for name, path in names.items()]
    return {"volumeMounts": mounted}, {
        "volumes": [{"name": n, "persistentVolumeClaim": {"claimName": n}} for n in names]
    }


def _container(settings: Settings, name: str) -> Object:
    return {"image": addons.image(settings, name)}


def _part(kind: str, name: str, **spec: Any) -> Object:
    return addons.new(API, kind, name, NAMESPACE, spec={"controllerRef": {"name": NAME}, **spec})


COMPONENT = Component(
    plan_host=plan_host,
    plan_cluster=plan_cluster,
    needs_group=CONTROL_PLANE,
    cluster_wide=("slinky_enabled", "slinky_version", "slinky_charts", "slinky_login_port"),
    shapes={"slinky_version": VERSION, "slinky_charts": CHART},
    ranges={"slinky_login_port": (30000, 32767)},
)
