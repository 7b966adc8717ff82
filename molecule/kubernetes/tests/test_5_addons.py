"""What cannot run in the lab is judged by its real API server. Helm is real, and its charts here are empty."""

import json
import shutil
import subprocess
import tarfile

import pytest
from kubernetes_lab import new
from lab_cluster import ROOT, eventually

from plugins.plugin_utils.planning.kubernetes import addons, releases
from railyard.lab.layout import Layout
from railyard.lab.stand_ins.apt import sha256

DEFINITIONS = ROOT.parent / "shared/api-specs/kubernetes"
CHARTS = {"kueue": "0.19.2", "slurm-operator-crds": "1.2.1", "slurm-operator": "1.2.1"}
WANTED = {
    "kueue_enabled": True,
    "kueue_chart": "/root/charts/kueue",
    "kubernetes_namespaces": ["default", "vision"],
    "kueue_queues": [
        {"name": "default", "gpus": 8},
        {"name": "vision", "namespaces": ["vision"], "gpus": 4, "max_gpus": 12},
    ],
    "slinky_enabled": True,
    "slinky_charts": "/root/charts",
    "scripts_prolog": [{"name": "note.sh", "content": "#!/bin/sh\necho '{{ \"{{\" }} as typed'\n"}],
}
# Where each of Slinky's kinds has containers, which its definitions leave unchecked.
CONTAINERS = ("slurmctld", "reconfigure", "logfile", "slurmrestd", "slurmd", "login", "initconf")


@pytest.fixture(scope="module")
def helm(cluster):
    """Puts conda-forge's Helm into the lab's mirror, and returns the variables that name it."""
    layout = Layout.from_environment()
    prefix, architecture = layout.cache / "kubernetes/helm", cluster.root("ctl", "dpkg --print-architecture")
    archive = layout.mirror / f"kubernetes/helm-v{releases.HELM}-linux-{architecture}.tar.gz"
    if not archive.exists():
        install = [
            "micromamba",
            "create",
            "--yes",
            f"--prefix={prefix}",
            "--override-channels",
            "--channel=conda-forge",
        ]
        subprocess.run([*install, f"kubernetes-helm={releases.HELM}"], check=True, capture_output=True)
        with tarfile.open(draft := cluster.scratch / archive.name, "w:gz", compresslevel=1) as tar:
            tar.add(prefix / "bin/helm", f"linux-{architecture}/helm")
        shutil.copyfile(draft, archive)
    for name, version in CHARTS.items():
        chart = {"apiVersion": "v2", "name": name, "version": version}
        cluster.write("ctl", f"/root/charts/{name}/Chart.yaml", json.dumps(chart))
    variables = cluster.lab_variables()
    checksums = variables["kubernetes_sha256"] | {archive.name: sha256(archive)}
    return {"kubernetes_helm_url": variables["kubernetes_url"], "kubernetes_sha256": checksums}


def as_pod(part):
    spec = part["spec"]
    containers = [spec[name] | {"name": name} for name in CONTAINERS if spec.get(name)]
    return new("v1", "Pod", "trial", spec=spec.get("template", {}).get("spec", {}) | {"containers": containers})


def test_the_api_server_accepts_the_network_and_the_rdma_plugin(kubectl):
    settings = {"kubernetes_images": {}, "kubernetes_pod_network": "10.244.0.0/14"}
    objects = {"apiVersion": "v1", "kind": "List", "items": addons.flannel(settings) + addons.rdma_plugin(settings)}
    trial = "create --dry-run=server --validate=strict -f -"
    assert kubectl(trial, objects).count("created") == len(objects["items"])
    objects["items"][-1]["spec"]["template"]["spec"]["hostNetwerk"] = True
    assert "hostNetwerk" in kubectl.run(trial, objects).stderr


@pytest.mark.skipif(not DEFINITIONS.exists(), reason="needs the definitions of Kueue's and Slinky's kinds")
def test_kueue_and_slinky_are_accepted_and_can_be_turned_off(cluster, kubectl, with_two_nodes, helm):
    def run(*options, **variables):
        return with_two_nodes("--tags", "kubernetes", *options, verify_job=False, **helm, **variables)

    def installed():
        secrets = kubectl.get("secrets -A -l owner=helm")["items"]
        return {secret["metadata"]["labels"]["name"] for secret in secrets}

    cluster.upload("kube", DEFINITIONS, "/root/definitions")
    kubectl("apply --server-side -R -f /root/definitions")
    kubectl("wait --for=condition=Established crd --all")
    run("--check", **WANTED)
    assert installed() == set()
    run(**WANTED)
    key = kubectl.get("-n slurm secret slurm-key")["data"]
    assert run(**WANTED).changed_tasks == []
    assert installed() == CHARTS.keys()
    assert kubectl.get("-n vision localqueue vision")["spec"]["clusterQueue"] == "vision"
    assert list(kubectl.get("-n slurm configmap prolog")["data"].values()) == ["#!/bin/sh\necho '{{ as typed'\n"]
    parts = kubectl.get("-n slurm controllers,nodesets,loginsets,restapis")["items"]
    assert [part["kind"] for part in parts] == ["Controller", "NodeSet", "LoginSet", "RestApi"]
    for part in parts:
        kubectl("-n slurm create --dry-run=server --validate=strict -f -", as_pod(part))

    run()
    assert installed() == {"slurm-operator-crds"}
    eventually(lambda: not kubectl.get("clusterqueues,localqueues,controllers,nodesets,loginsets -A")["items"])
    assert kubectl.get("-n slurm secret slurm-key")["data"] == key
    assert run().changed_tasks == []
