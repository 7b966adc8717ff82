import pytest
from kubernetes_lab import regrouped


@pytest.fixture
def kubectl(kubectl):
    yield kubectl
    kubectl.clear()


@pytest.fixture
def with_two_nodes(cluster):
    """Runs a playbook for which gpu02 and gpu03 are in Kubernetes."""

    def run(*options, playbook="site.yml", groups=None, **variables):
        inventory = regrouped(cluster, kubernetes_nodes=["gpu02", "gpu03"], **groups or {})
        return cluster.play(playbook, *options, inventory=inventory, **variables)

    return run
