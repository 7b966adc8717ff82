import os

import pytest
from lab_cluster import Cluster


@pytest.fixture(scope="session")
def own_settings():
    # The playbooks must run as they do from a shell in the checkout, not with Molecule's settings.
    for name in [name for name in os.environ if name.startswith("ANSIBLE_")]:
        del os.environ[name]


@pytest.fixture(scope="session")
def cluster(own_settings, tmp_path_factory):
    os.environ["RAILYARD_LAB"] = "test"
    return Cluster(tmp_path_factory.mktemp("cluster"))
