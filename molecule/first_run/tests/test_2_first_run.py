"""A first run with the operator's own secrets, names and Slurm repository, at full verbosity."""

import base64
import secrets
from pathlib import Path

import pytest

KEY = secrets.token_bytes(64)
TOKEN = secrets.token_hex(16)
HOSTS = ("ctl", "gpu01", "gpu02")


@pytest.fixture(scope="module")
def inventory(cluster):
    script = (Path(__file__).parent / "stand_in_repository.sh").read_text()
    hosts = {}
    for host in HOSTS:
        repository = {"url": "file:/srv/slurm", "key": cluster.root(host, script)}
        hosts[host] = (host, {"slurm_repository": repository})
    return cluster.write_inventory(
        {
            "slurm_controller": {"Head.Example.org": hosts["ctl"]},
            "gpu_nodes": {cluster.address("gpu01"): hosts["gpu01"]},
            "cpu_nodes": {"cpu01": hosts["gpu02"]},
        },
        munge_key=base64.b64encode(KEY).decode(),
        slurm_dbd_conf={"StoragePass": TOKEN},
        scripts_compute=[{"name": "token", "secret": True, "content": f"#!/bin/sh\necho {TOKEN} | tee /root/token\n"}],
        nccl_install=False,
        enroot_enabled=False,
        users_enabled="no",
        users_list=[{"name": "ignored"}],
        base_time_servers=["head"],
    )


def assert_no_secret(run):
    encoded = base64.b64encode(KEY).decode()
    for secret in (encoded[8:40], KEY.hex()[:32], repr(KEY)[2:30], TOKEN):
        assert secret not in run.raw


def test_no_secret_shows_in_verbose_output_or_diffs(cluster, inventory):
    assert_no_secret(cluster.site("-vvv", "--diff", "--check", inventory=inventory))
    first = cluster.site("-vvv", "--diff", inventory=inventory)
    assert_no_secret(first)
    assert "Test job: passed on gpu01 with 8 GPUs" in first.text
    assert base64.b64decode(cluster.root("gpu01", "base64 /etc/munge/munge.key")) == KEY
    assert cluster.root("gpu01", "cat /root/token") == TOKEN

    cluster.root("ctl", "echo '# by hand' >> /etc/slurm/slurmdbd.conf")
    cluster.root("gpu02", "echo >> /etc/munge/munge.key")
    mended = cluster.site("-vvv", "--diff", inventory=inventory)
    assert_no_secret(mended)
    assert "write /etc/munge/munge.key (secret, so no diff)" in mended.raw


def test_hosts_take_their_inventory_names(cluster, inventory):
    assert [cluster.root(host, "hostname") for host in HOSTS] == ["head", "gpu01", "cpu01"]
    assert cluster.root("gpu01", "getent hosts head.example.org").startswith(cluster.address("ctl"))


def test_cpu_nodes_have_their_own_partition(cluster, inventory):
    assert cluster.root("ctl", "srun -p cpu hostname") == "cpu01"


def test_the_other_settings_took_effect(cluster, inventory):
    assert cluster.host("gpu01").package("slurm-smd-slurmd").is_installed
    assert not cluster.host("ctl").user("ignored").exists
    assert "server head iburst" in cluster.root("gpu01", "chronyd -p; cat /etc/chrony/sources.d/*")


def test_another_key_is_refused(cluster, inventory):
    other = base64.b64encode(secrets.token_bytes(64)).decode()
    assert "munge_key is not the cluster's key" in cluster.site(inventory=inventory, ok=False, munge_key=other).text
