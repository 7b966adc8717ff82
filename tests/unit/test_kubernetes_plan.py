"""The planner's decisions about Kubernetes."""

import json
import tomllib
from dataclasses import replace

import pytest
from builders import controller, host, memory, plan
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils.errors import Refusal
from plugins.module_utils.records import SLURMD_DROP_IN
from plugins.module_utils.slurm import config
from plugins.plugin_utils.components import slinky
from plugins.plugin_utils.planning.kubernetes import documents, membership, record, releases

WITH_PODS = ["gpu_nodes", "kubernetes_nodes"]
VERSION = "1.36.4"
FIXED = {"kubernetes_network": "flannel", "kubernetes_pod_network": "10.244.0.0/14"}


def joined(version=VERSION, **changes):
    found = {"is_ours": True, "is_joined": True, "runs_pods": True, "kubelet_version": version, "authority": "ours"}
    return {"kubernetes": membership.UNTOUCHED | found | changes}


def serving(version=VERSION):
    return joined(version, runs_pods=False, api_version=version, has_etcd_data=True)


def control_plane(name="kube", number=4, **options):
    return host(name, number, ["kubernetes_control_plane"], gpus=0, adapters=0, **options)


def worker(name="gpu02", number=12, **options):
    return host(name, number, WITH_PODS, **options)


def first(*more, **variables):
    return plan([controller(), control_plane(), host("gpu01", 11), worker(), *more], **variables)


def created():
    stored = {"is_created": True, "fixed": FIXED, "settings_digest": "", "authority": "ours"}
    return replace(memory(first()), kubernetes=stored)


def later(*nodes, kube=None, **variables):
    return plan([controller(), kube or control_plane(stack=serving()), *nodes], created(), **variables)


def own(result, name):
    return result["host_plans"][name]["kubernetes"]


def findings(result):
    return json.dumps([result.get(key) for key in ("problems", "skipped_hosts", "notices")])


def objects(result, component="kubernetes", kind=None):
    return [each for each in result["cluster_plans"][component]["objects"] if kind in (None, each["kind"])]


def test_a_cluster_without_the_groups_gets_nothing_of_kubernetes():
    result = plan([controller(), host("gpu01", 11)])
    assert result["cluster_plans"]["kubernetes"] is own(result, "gpu01") is None


def test_the_first_run_creates_the_control_plane_and_keeps_the_node_out_of_slurm():
    result = first()
    assert (result["problems"], result["skipped_hosts"]) == ([], {})
    assert [own(result, name)["step"] for name in ("kube", "gpu02")] == ["init", "join"]
    assert own(result, "gpu01") is own(result, "ctl") is None
    conf = config.render({node["name"]: node for node in result["nodes"]}, result["slurm"])["slurm.conf"]
    assert "gpu01" in conf
    assert "gpu02" not in conf
    labels = result["cluster_plans"]["kubernetes"]["labels"]["gpu02"]
    assert (labels["railyard.gpu/model"], labels["railyard.gpu/gpus"]) == ("h100", "8")


def test_without_slurm_the_control_plane_keeps_the_records():
    result = plan([control_plane(), worker()])
    assert result["problems"] == []
    assert [node["name"] for node in result["cluster_plans"]["kubernetes"]["records"]] == ["kube", "gpu02"]
    assert "gpu01 would belong to Slurm" in findings(plan([control_plane(), host("gpu01", 11)]))


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"kubernetes_version": "1.32.3"}, "Choose 1.33 or later"),
        ({"kubernetes_version": "v1.36"}, "kubernetes_version"),
        ({"kubernetes_pod_network": "10.244.0.1/14"}, "not an IPv4 network"),
        ({"kubernetes_pod_network": "10.96.0.0/14"}, "do not fit"),
        ({"kubernetes_pod_network": "10.244.0.0/24"}, "room for 1 hosts"),
        ({"kubernetes_service_network": "192.0.2.0/24"}, "within kubernetes_service_network"),
        ({"kubernetes_images": {"flanel": "x"}}, "cannot hold 'flanel'"),
        ({"kubernetes_kubeadm_config": {"etcd": {"external": {}}}}, "cannot set etcd.external"),
        ({"kubernetes_namespaces": ["Vision"]}, "kubernetes_namespaces"),
        ({"kueue_queues": [{"name": "a", "gpus": 2, "namespaces": ["b"]}]}, "Add it to kubernetes_namespaces"),
        ({"kueue_queues": [{"name": "a", "gpus": 2, "max_gpus": 1}]}, "fewer max_gpus"),
    ],
)
def test_a_wrong_variable_is_refused(variables, cause):
    result = plan([controller(**variables), control_plane(**variables), worker(**variables)], **variables)
    assert result["problems"]
    assert cause in findings(result)


def test_the_control_plane_has_one_host_or_three():
    assert "has 2 hosts" in findings(first(control_plane("kube2", 5)))
    assert "has none" in findings(plan([controller(), worker()]))
    result = first(control_plane("kube2", 5), control_plane("kube3", 6))
    assert [own(result, name)["step"] for name in ("kube", "kube2", "kube3")] == ["init", "join", "join"]


def test_a_runtime_that_does_not_fit_skips_its_node():
    result = first(worker("gpu03", 13, kubernetes_containerd_version="2.1.9"))
    assert "containerd 2.1.9 is too old for Kubernetes 1.36.4" in result["skipped_hosts"]["gpu03"]


def test_only_the_upgrade_moves_the_version_and_a_new_node_gets_the_running_one():
    result = later(worker(), kube=control_plane(stack=serving("1.35.8")))
    assert "Kubernetes stays at 1.35.8" in findings(result)
    assert [own(result, name)["version"] for name in ("kube", "gpu02")] == ["1.35.8"] * 2
    assert own(result, "kube")["upgrade"]["version"] == VERSION
    assert own(later(worker(stack=joined("1.35.8"))), "gpu02")["version"] == VERSION


def test_only_a_control_plane_host_whose_kubelet_moves_is_waited_for():
    behind = joined("1.35.8", runs_pods=False, api_version=VERSION, has_etcd_data=True)
    moving = later(worker(stack=joined("1.35.8")), kube=control_plane(stack=behind))
    turn = own(moving, "kube")["turn"]
    assert (turn["before"], [command["run"][1:] for command in turn["after"]]) == ([], [["wait", "kube"]])
    assert own(moving, "gpu02")["turn"] is None
    assert [own(each, "kube")["turn"] for each in (first(), later(worker()))] == [None, None]


@given(*[st.integers(30, 38)] * 3)
def test_an_upgrade_passes_exactly_when_the_skew_policy_allows_it(running, wanted, kubelet):
    is_allowed = max(running, kubelet) <= wanted <= min(running + 1, kubelet + 3)
    try:
        releases.check_upgrade(f"1.{running}.0", f"1.{wanted}.0", {"gpu01": f"1.{kubelet}.0"})
    except Refusal:
        assert not is_allowed
    else:
        assert is_allowed


def test_an_empty_control_plane_never_replaces_a_lost_one():
    assert "has lost its data" in findings(refused := later(worker(stack=joined()), kube=control_plane()))
    assert refused["problems"]
    staged = {"kubernetes": membership.UNTOUCHED | {"has_snapshot": True}}
    assert own(later(worker(stack=joined()), kube=control_plane(stack=staged)), "kube")["step"] == "init"


def test_a_member_of_another_kubernetes_and_a_fixed_setting_are_left_alone():
    assert "keys the controller does not have" in findings(later(worker(stack=joined(authority="theirs"))))
    assert "Set it to flannel" in findings(later(worker(stack=joined()), kubernetes_network="routed"))


@settings(max_examples=12)
@given(st.lists(st.tuples(st.sampled_from(["slurm", "kubernetes", "bare"]), st.booleans()), min_size=1, max_size=3))
def test_no_gpu_is_planned_for_both_schedulers(nodes):
    present = {"slurm": {"hooks": [SLURMD_DROP_IN]}, "kubernetes": joined(), "bare": {}}
    hosts = [
        host(f"gpu1{number}", 20 + number, WITH_PODS if wants_pods else ["gpu_nodes"], stack=present[has])
        for number, (has, wants_pods) in enumerate(nodes)
    ]
    result = later(*hosts)
    records = {node["name"]: node for node in result["nodes"]}
    for each, (has, wants_pods) in zip(hosts, nodes, strict=True):
        name, runs_pods = each.inventory_name, has == "kubernetes" or (has == "bare" and wants_pods)
        assert (bool(records[name]["definition"]), membership.is_worker(records[name])) == (not runs_pods, runs_pods)
        assert (result["host_plans"][name]["handover"] is not None) == (runs_pods != wants_pods)


def test_every_download_is_listed_with_its_mirror():
    listed = json.dumps(first(kueue_enabled=True, slinky_enabled=True)["fetches"])
    for name in ("kubeadm", "containerd-2.3.4", "helm-v4.2.0", "k8s-device-plugin", "flannel", "kueue", "slurmd"):
        assert name in listed
    mirrors = {f"kubernetes_{name}": f"http://mirror/{name}" for name in ("url", "containerd_url", "helm_url")}
    mirrored = plan([control_plane(**mirrors), worker(**mirrors)], kueue_enabled=True, **mirrors)
    assert all(f"{url}/" in repr(mirrored["fetches"]) for url in mirrors.values())
    assert not any(site in repr(mirrored) for site in ("dl.k8s.io", "github.com/containerd", "get.helm.sh"))


def test_each_addon_can_be_turned_off():
    off = dict.fromkeys(("kubernetes_gpu_plugin", "kubernetes_rdma_plugin", "kubernetes_storage_class"), False)
    assert len(objects(first(), kind="DaemonSet")) == 3
    kinds = {each["kind"] for each in objects(first(kubernetes_network="none", **off))}
    assert kinds.isdisjoint({"DaemonSet", "StorageClass", "RuntimeClass"})


def test_kueue_shares_out_the_gpus():
    def quota(**variables):
        (queue,) = objects(first(kueue_enabled=True, **variables), "kueue", "ClusterQueue")
        return queue["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0]

    assert quota() == {"name": "nvidia.com/gpu", "nominalQuota": 8}
    assert quota(kueue_queues=[{"name": "a", "gpus": 2, "max_gpus": 6}])["borrowingLimit"] == 4


def test_slinky_gets_slurms_variables_except_those_of_hosts():
    variables = {"slurm_conf": {"MaxArraySize": 9, "SlurmdPort": 7000}, "slurm_partitions": [{"name": "train"}]}
    result = first(slinky_enabled=True, **variables)
    conf = objects(result, "slinky", "Controller")[0]["spec"]["extraConf"]
    (node_set,) = objects(result, "slinky", "NodeSet")
    assert "MaxArraySize=9" in conf
    assert f"PartitionName=train Nodes={node_set['metadata']['name']}" in conf
    assert "SlurmdPort" not in conf
    assert "Slinky does not get SlurmdPort" in findings(result)
    with pytest.raises(Refusal, match="secret script token"):
        slinky.script_maps({"files": [{"path": "/scripts/prolog/001-token", "secret_content": "x"}]})


TEXT = st.text(st.characters(codec="utf-8"), max_size=8)
VALUES = st.one_of(TEXT, st.booleans(), st.integers(-99, 99), st.lists(TEXT, max_size=2))


@given(st.dictionaries(TEXT, st.recursive(VALUES, lambda inner: st.dictionaries(TEXT, inner), max_leaves=5)))
def test_any_setting_reaches_containerd_as_it_was_given(table):
    assert tomllib.loads(documents.as_toml(table)) == table


@given(st.text(max_size=90))
def test_any_name_becomes_a_valid_label(text):
    value = record.label_value(text)
    assert len(value) <= 63
    assert value == "" or (value.isascii() and value[0].isalnum() and value[-1].isalnum())
