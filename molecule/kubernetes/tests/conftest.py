import pytest
from kubernetes_lab import Kubernetes, regrouped


@pytest.fixture
def kubectl(cluster):
    kubernetes = Kubernetes(cluster)
    yield kubernetes
    print(kubernetes.run("get nodes,pods -A -o wide").stdout)
    kubernetes.clear()


@pytest.fixture
def with_two_nodes(cluster):
    """Runs a playbook for which gpu02 and gpu03 are in Kubernetes."""

    def run(*options, playbook="site.yml", groups=None, **variables):
        inventory = regrouped(cluster, kubernetes_nodes=["gpu02", "gpu03"], **groups or {})
        return cluster.play(playbook, *options, inventory=inventory, **variables)

    return run
