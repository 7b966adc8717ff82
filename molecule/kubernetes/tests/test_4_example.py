"""The example, with Debian's PyTorch on CPUs. The lab has no image with PyTorch, so the pods use their node's."""

import re
from concurrent.futures import ThreadPoolExecutor

import yaml
from example_job import WITHOUT_LIBUV
from lab_cluster import eventually

EXAMPLE = "/usr/local/share/railyard/example"
NODES_OWN = {"usr": "/usr", "alternatives": "/etc/alternatives", "patch": "/opt/without-libuv"}


def fitted_to_the_lab(cluster):
    documents = list(yaml.safe_load_all(cluster.root("kube", f"cat {EXAMPLE}/train-kubernetes.yml")))
    pod = documents[-1]["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    container["image"] = f"registry.k8s.io/kube-proxy:v{cluster.lab_variables()['kubernetes_version']}"
    container["command"] = [word.replace("--nproc-per-node=8", "--nproc-per-node=1") for word in container["command"]]
    container["command"] += ["--steps=3000", "--checkpoint-seconds=0.5", "--timeout-seconds=30"]
    container["env"] = [{"name": "PYTHONPATH", "value": NODES_OWN["patch"]}, {"name": "OMP_NUM_THREADS", "value": "1"}]
    # A lab host has no RDMA plugin, and no IPC_LOCK to give.
    del container["resources"]["limits"]["rdma/fabric"], container["securityContext"]
    container["volumeMounts"] += [{"name": name, "mountPath": path} for name, path in NODES_OWN.items()]
    pod["volumes"] += [{"name": name, "hostPath": {"path": path}} for name, path in NODES_OWN.items()]
    return documents


def test_it_trains_on_two_nodes_and_resumes_after_the_loss_of_a_pod(cluster, kubectl):
    def output():
        return kubectl.run("logs --tail=-1 -l batch.kubernetes.io/job-completion-index=0").stdout

    def prepare(node):
        cluster.install(node, "python3-torch")
        cluster.write(node, f"{NODES_OWN['patch']}/sitecustomize.py", WITHOUT_LIBUV)

    with ThreadPoolExecutor() as pool:
        list(pool.map(prepare, ("gpu02", "gpu03")))
    kubectl(f"create configmap train --from-file={EXAMPLE}/train.py")
    kubectl.apply(*fitted_to_the_lab(cluster))
    eventually(lambda: output().count("Saved step") >= 2, 180)
    assert {pod["spec"]["nodeName"] for pod in kubectl.get("pods")["items"]} == {"gpu02", "gpu03"}
    kubectl("delete pod --grace-period=1 -l batch.kubernetes.io/job-completion-index=1")
    eventually(lambda: "Final weights" in output(), 400)
    assert re.search(r"Starting at step [1-9]\d* with 2 ranks", output())
    kubectl("wait --for=condition=Complete --timeout=50s job/train")
