import pytest
import yaml
from driving import call, inventory, play, source, ssh_settings, twice
from loopback import Answer, serving
from together.types.cluster_update_params import ClusterUpdateParams
from together_stand_in import KUBECONFIG, Together, conforms

from plugins.module_utils.errors import Refusal
from plugins.module_utils.providers.together.inventory import fetch

CLUSTER = {"cluster": "a", "gpu_type": "H100_SXM", "gpus": 16}


@pytest.fixture
def together():
    with serving(Together()) as service:
        yield service


def persistently(name, **arguments):
    """As an operator does when a create's outcome is unknown: Railyard itself does not repeat it."""
    for _ in range(20):
        try:
            return call(name, **arguments)
        except Refusal as error:
            assert "Railyard did not repeat it" in str(error)
    pytest.fail("it never succeeded")


def test_the_lifecycle_through_every_kind_of_fault(together):
    together.misbehave()
    cluster = together.options | CLUSTER | {"volume_tib": 1, "scripts": {"worker_prolog": "#!/bin/sh\r\nsqueue\r\n"}}
    assert (
        "(billed: 16 x H100_SXM by the hour, and 1 TiB of storage)"
        in call("together_cluster", check=True, **cluster)["changes"][0]
    )
    assert not together.writes()
    result = persistently("together_cluster", **cluster)
    assert (result["cluster"]["status"], result["cluster"]["nvidia_version_id"]) == (
        "Ready",
        "west/570/12.8/ubuntu-22.04",
    )
    assert "kube_config" not in result["cluster"]
    assert "calls squeue" in result["notices"][0]
    assert call("together_cluster", **cluster)["changes"] == []
    assert len(together.created) == 1
    grown = twice(
        "together_cluster", **cluster | {"gpus": 24, "volume_tib": 2, "scripts": {"worker_epilog": "#!/bin/sh\n"}}
    )
    assert grown["cluster"]["cluster_config"]["slurm_startup_scripts"] == {
        "worker_prolog": "#!/bin/sh\nsqueue\n",
        "worker_epilog": "#!/bin/sh\n",
    }
    twice("together_cluster", **cluster | {"gpus": 8, "volume_tib": 2, "allow_shrink": True})
    assert twice("together_cluster", **cluster, state="absent")["kept"] == ["the volume railyard-a (2 TiB)"]
    assert (len(together.clusters), len(together.volumes)) == (0, 1)
    twice("together_cluster", **cluster, state="absent", delete_volumes=True)
    assert not together.volumes
    assert together.injected >= {409, 429, 503, "lost", "failed"}


@pytest.mark.parametrize("fault", ["lost", "failed", Answer(500), Answer(409, "busy")])
def test_a_create_is_sent_once(together, monkeypatch, fault):
    monkeypatch.setattr(together, "fault_for", lambda request: fault if request.method == "POST" else None)
    arguments = together.options | CLUSTER | {"regions": ["west"]}
    if isinstance(fault, Answer):
        with pytest.raises(Refusal, match="did not repeat it"):
            call("together_cluster", **arguments)
    else:
        assert call("together_cluster", **arguments)["cluster"]["status"] == "Ready"
    assert len(together.writes()) == 1


@pytest.mark.parametrize(
    ("options", "billed"),
    [
        ({"billing": "reserved", "days": 7, "scheduler": "kubernetes", "driver": 560}, "for 7 days"),
        (
            {"billing": "scheduled", "start_time": "2027-01-01T00:00:00Z", "end_time": "2027-01-09T00:00:00Z"},
            "from 2027",
        ),
    ],
)
def test_other_capacity_on_a_volume_of_its_own(together, options, billed):
    volume = together.options | {"name": "data", "size_tib": 4, "region": "west"}
    twice("together_volume", **volume)
    assert billed in twice("together_cluster", **together.options, **CLUSTER, **options, volume="data")["foreseen"]
    kept = call("together_cluster", **together.options, cluster="a", state="absent", delete_volumes=True)["kept"]
    assert kept == ["the volume railyard-data (4 TiB)", "the rest of the reserved term"]
    twice("together_volume", **volume, state="absent")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"gpus": 12}, "in eights"),
        ({"billing": "reserved"}, "needs days"),
        ({"regions": ["north"]}, "Choose from old, east, west"),
        ({"driver": "580"}, "west has driver 560 with CUDA 12.6"),
        ({"regions": ["east"]}, "out of stock in east"),
        ({"os": "debian"}, "CUDA 12.6 on ubuntu-22.04"),
        ({"reserve_added_gpus": True}, "only for reserved"),
    ],
)
def test_refusals(together, options, cause):
    with pytest.raises(Refusal, match=cause):
        call("together_cluster", **together.options | CLUSTER | options)
    assert not together.clusters


def test_failed_acceptance_tests_end_the_wait_and_shrinking_needs_consent(together):
    together.last_phase = "NCCL_TESTS_FAILED"
    with pytest.raises(Refusal, match="NCCL_TESTS_FAILED"):
        call("together_cluster", **together.options, **CLUSTER)
    with pytest.raises(Refusal, match="allow_shrink"):
        call("together_cluster", **together.options | CLUSTER | {"gpus": 8})


@pytest.fixture
def running(together):
    call("together_cluster", **together.options, **CLUSTER)
    return together.options | {"cluster": "a"}


def test_health_and_remediation(together, running):
    next(iter(together.clusters.values()))["gpu_worker_nodes"][1]["phase_transitions"][0]["phase"] = "NODE_PHASE_FAILED"
    for state in ("requested", "approved", "cancelled", "requested", "rejected"):
        twice("together_remediation", **running, node="gpu-1", state=state)
    info = call("together_info", **running)
    assert (info["unhealthy"], len(info["remediations"])) == ({"gpu-1": "NODE_PHASE_FAILED"}, 2)
    assert "kube_config" not in info["cluster"]


def test_the_kubeconfig_harms_no_other_context(running, tmp_path):
    path = tmp_path / "config"
    own = yaml.safe_load(yaml.safe_dump(KUBECONFIG).replace("s3cr3t-of-kubernetes", "mine")) | {
        "preferences": {"colors": True}
    }
    path.write_text(yaml.safe_dump(own))
    assert "s3cr3t" not in repr(twice("together_kubeconfig", **running, path=str(path)))
    merged = yaml.safe_load(path.read_text())
    assert {
        key: value[:1] if isinstance(value, list) else value for key, value in merged.items()
    }.items() >= own.items()
    assert merged["users"][1] == {"name": "railyard-a", "user": {"token": "s3cr3t-of-kubernetes"}}
    assert path.stat().st_mode & 0o777 == 0o600
    path.write_text("users: [token: s3cr3t")
    with pytest.raises(Refusal, match="Nothing was written"):
        call("together_kubeconfig", **running, path=str(path))


def test_the_inventory_goes_through_the_bastion_and_site_leaves_it_alone(together, running, tmp_path):
    path = source(tmp_path, "together", user="researcher", **running)
    groups, hosts = inventory(path)
    assert (groups["gpu_nodes"], groups["slurm_login"]) == (["gpu-0", "gpu-1"], ["slurm-login"])
    settings = {name: ssh_settings(variables) for name, variables in hosts.items()}
    assert {name: each["hostkeyalias"] for name, each in settings.items()} == {
        "slurm-login": "together.1.slurm-login",
        "gpu-0": "together.1.i-gpu-0",
        "gpu-1": "together.1.i-gpu-1",
    }
    assert settings["gpu-0"]["stricthostkeychecking"] == "accept-new"
    assert settings["gpu-0"]["proxycommand"] == (
        "ssh -o StrictHostKeyChecking=accept-new -W %h:%p ssh://researcher@ssh.1.west.cloud.together.ai"
    )
    assert (hosts["gpu-0"]["railyard_gpu_model"], hosts["gpu-0"]["railyard_gpu_count"]) == ("h100", 8)
    assert "s3cr3t" not in repr(hosts)
    for playbook in ("site", "preflight"):
        # With no ssh to run, any attempt to reach a host would fail the play.
        assert "A provider runs Slurm on" in play(playbook, "-i", path, ansible_ssh_executable="/bin/false")


def test_a_cluster_that_lacks_a_worker_keeps_its_login_node_and_can_be_destroyed(together, running, tmp_path):
    together.pass_time = lambda: None
    together.clusters["1"]["status"] = "Degraded"
    together.clusters["1"]["gpu_worker_nodes"].pop()
    cache = {"cache": True, "cache_plugin": "jsonfile", "cache_connection": str(tmp_path / "cache")}
    path = source(tmp_path, "together", user="researcher", **running, **cache)
    variables = {"railyard_cluster_name": "a", "provision_together": together.options | {"timeout": 0}}
    assert "Together lists 8 of its 16 GPUs (Degraded)" in play("destroy", "-i", path, destroy_confirm="a", **variables)
    assert together.clusters["1"]["status"] == "Deleting"
    assert not list(tmp_path.glob("cache/*"))
    defaults = {"user": "researcher", "bastion": None, "node_domain": "slurm", "project_id": None, "ca_path": None}
    assert [host["name"] for host in fetch(running | defaults).hosts] == ["slurm-login", "gpu-0"]


def test_a_volume_cannot_be_deleted_without_waiting_for_its_cluster(together):
    call("together_cluster", **together.options, **CLUSTER, volume_tib=1)
    with pytest.raises(Refusal, match="timeout"):
        call("together_cluster", **together.options, cluster="a", state="absent", delete_volumes=True, timeout=0)
    assert [cluster["status"] for cluster in together.clusters.values()] == ["Ready"]


@pytest.mark.parametrize(
    ("options", "reserved", "said"),
    [
        ({"gpus": 24}, 16, "(billed: 8 more H100_SXM by the hour, outside the reservation)"),
        ({"gpus": 24, "reserve_added_gpus": True}, 24, "(billed: 8 more H100_SXM for the rest of the reserved term)"),
        ({"gpus": 8, "allow_shrink": True}, 8, "giving up 8 prepaid ones"),
    ],
)
def test_scaling_a_reserved_cluster_says_how_it_is_billed(together, options, reserved, said):
    cluster = together.options | CLUSTER | {"billing": "reserved", "days": 7}
    call("together_cluster", **cluster)
    assert said in twice("together_cluster", **cluster | options)["foreseen"]
    assert together.clusters["1"]["num_reserved_gpus"] == reserved


def test_a_driver_that_comes_with_several_systems_needs_a_choice(together):
    together.systems = ["ubuntu-22.04", "ubuntu-24.04"]
    with pytest.raises(Refusal, match=r"ubuntu-22\.04, ubuntu-24\.04. Set `os`"):
        call("together_cluster", **together.options, **CLUSTER)
    assert not together.writes()
    call("together_cluster", **together.options, **CLUSTER, os="ubuntu-24.04")
    assert together.created[0]["nvidia_version_id"] == "west/570/12.8/ubuntu-24.04"


def test_a_server_that_leaves_out_empty_lists(together):
    together.omits_empty_lists = True
    together.out_of_stock = set()
    call("together_cluster", **together.options, **CLUSTER)
    assert call("together_info", **together.options, cluster="a")["remediations"] == []
    assert twice("together_cluster", **together.options, cluster="a", state="absent")["kept"] == []


@pytest.mark.parametrize("answer", [{"error": "maintenance"}, [], {"clusters": {}}, None])
def test_another_answer_never_passes_for_no_cluster(together, answer):
    together.route = lambda request: answer
    with pytest.raises(Refusal, match="not a list"):
        call("together_cluster", **together.options, **CLUSTER)
    assert not together.writes()


def test_a_redirect_names_its_target(together):
    together.fault_for = lambda request: Answer(301, Location="https://elsewhere.invalid/v1")
    with pytest.raises(Refusal, match=r"answered 301: .*https://elsewhere\.invalid/v1"):
        call("together_info", **together.options)


def test_destroy_lists_first_and_touches_only_railyards_own(together, running):
    together.clusters["9"] = together.clusters["1"] | {"cluster_id": "9", "cluster_name": "b"}
    assert "Nothing to remove" in play(
        "destroy", railyard_cluster_name="b", destroy_confirm="b", provision_together=together.options
    )
    listed = play("destroy", ok=False, railyard_cluster_name="a", provision_together=together.options)
    assert "delete the cluster railyard-a (16 x H100_SXM)" in listed
    assert len(together.clusters) == 2


def test_the_schema_check_can_fail():
    for body in ({"num_gpu": 8}, {"num_gpus": "8"}, {"cluster_type": "slurm"}, {"cluster_config": {}}):
        assert not conforms(body, ClusterUpdateParams)
