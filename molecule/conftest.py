import os

import pytest
from kubernetes_lab import Kubernetes
from lab_cluster import Cluster


def pytest_runtest_logreport(report):
    """Molecule's own output would bury the failures, so `make scenarios` prints this file last."""
    if report.failed and (path := os.environ.get("RAILYARD_FAILURES")):
        with open(path, "a") as file:
            print(f"FAILED {report.nodeid}\n{report.longreprtext[-1200:]}\n", file=file)


@pytest.fixture(scope="session")
def own_settings():
    # The playbooks must run as they do from a shell in the checkout, not with Molecule's settings.
    for name in [name for name in os.environ if name.startswith("ANSIBLE_")]:
        del os.environ[name]


@pytest.fixture(scope="session")
def cluster(own_settings, tmp_path_factory):
    os.environ["RAILYARD_LAB"] = "test"
    return Cluster(tmp_path_factory.mktemp("cluster"))


@pytest.fixture
def kubectl(cluster):
    kubernetes = Kubernetes(cluster)
    yield kubernetes
    print(kubernetes.run("get nodes,pods -A -o wide").stdout)
