"""Where Kubernetes's files are, and the names that Railyard's code on different hosts must agree on."""

from __future__ import annotations

from pathlib import Path

FORMAT = 1
API_PORT, ETCD_PORT, ETCD_PEER_PORT = 6443, 2379, 2380
# Every member reaches the API servers through a proxy of its own, so none of them needs a shared address.
PROXY = "127.0.0.1:16443"
PAUSE_IMAGE = "registry.k8s.io/pause:3.10.1"
GPU_RESOURCE = "nvidia.com/gpu"
GPU_PLUGIN_LABEL = "nvidia.com/gpu.present"
DOMAIN = "railyard.gpu"
GPU_COUNT_LABEL = f"{DOMAIN}/gpus"
STORAGE_CLASS = "railyard-shared"
KUEUE_NAMESPACE, SLINKY_OPERATOR_NAMESPACE = "kueue-system", "slinky"

# A member's settings. It is written before the host joins, and removed after it has left.
MEMBER = Path("/etc/railyard/kubernetes.json")
# On the first controller, while the cluster has Kubernetes: where its API servers are.
ACCESS = Path("/etc/railyard/kubernetes-access.json")
CONFIGURATION = Path("/etc/railyard/kubernetes")
# A directory for each version of each program.
PROGRAMS = Path("/opt/railyard-kubernetes")
LINKS = Path("/usr/local/bin")
COMMAND = "/usr/local/sbin/railyard-kubernetes"
UNITS = Path("/etc/systemd/system")
CNI_CONF = Path("/etc/cni/net.d/10-railyard.conflist")
SYSCTL_CONF = Path("/etc/sysctl.d/90-railyard-kubernetes.conf")
POD_SPEC = Path("/run/railyard-pod-spec.json")
ROOT_KUBECONFIG = Path("/root/.kube/config")

STATE = Path("/var/lib/railyard-kubernetes")
# Exists while `kubeadm init` or `kubeadm join` has not finished.
JOINING = STATE / "joining"
# Exists while `kubeadm upgrade` has not finished, and holds the version before it.
UPGRADING = STATE / "upgrading"
# The playbook restore puts etcd's snapshot here.
SNAPSHOT = STATE / "etcd.db"

# kubeadm's own.
KUBEADM_HOME = Path("/etc/kubernetes")
PKI = KUBEADM_HOME / "pki"
ADMIN_CONF, KUBELET_CONF = KUBEADM_HOME / "admin.conf", KUBEADM_HOME / "kubelet.conf"
KUBELET_IDENTITY = Path("/var/lib/kubelet/pki/kubelet-client-current.pem")
ETCD_DATA = Path("/var/lib/etcd")


def configured_mark(version: str) -> Path:
    """Exists once kubeadm has written the kubelet's configuration for this version."""
    return STATE / f"configured-{version}"
