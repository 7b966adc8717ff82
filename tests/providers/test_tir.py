import pytest
from driving import call, inventory, source, ssh_settings, twice
from loopback import Answer, serving
from tir_stand_in import IDS, Tir

from plugins.module_utils.errors import Refusal
from plugins.module_utils.providers.tir import fetch_hosts


@pytest.fixture
def tir():
    with serving(Tir()) as service:
        yield service


def test_the_lifecycle_through_lost_replies(tir):
    tir.misbehave()
    options = (
        tir.options | IDS | {"cluster": "a", "nodes": 2, "lifecycle_script": "echo\r\n", "pfs_mount_list": [{"id": 1}]}
    )
    assert "(billed: 2 nodes" in twice("tir_cluster", **options)["foreseen"]
    for nodes in range(3, 9):
        twice(
            "tir_cluster",
            **options | {"nodes": nodes, "ssh_key_ids": [nodes], "image_version_id": nodes, "allow_restart": True},
        )
    (cluster,) = tir.records["cluster"]
    assert (cluster["no_of_nodes"], cluster["ssh_key_ids"], cluster["lifecycle_script"]) == (8, [8], "echo\n")
    twice("tir_cluster", **options, state="absent")
    pool = tir.options | {"name": "pool", "nodes": 2, "sku_id": 2, "sku_item_price_id": 3}
    twice("tir_private_cluster", **pool)
    twice("tir_private_cluster", **pool, state="absent")
    assert tir.injected >= {429, "lost", "failed"}


@pytest.mark.parametrize("status", [409, 500])
def test_an_error_never_repeats_a_create(tir, monkeypatch, status):
    monkeypatch.setattr(tir, "fault_for", lambda request: Answer(status) if request.method == "POST" else None)
    with pytest.raises(Refusal, match=f"answered {status}"):
        call("tir_cluster", **tir.options, **IDS, cluster="a", nodes=2)
    assert len(tir.writes()) == 1


def test_a_wrong_guess_at_a_field_changes_nothing(tir):
    tir.records["cluster"].append(IDS | {"id": 1, "name": "railyard-a", "size": {"nodes": 2}})
    options = tir.options | IDS | {"cluster": "a", "nodes": 2}
    with pytest.raises(Refusal, match=r"set fields\.nodes"):
        call("tir_cluster", **options)
    assert call("tir_cluster", **options, fields={"nodes": "size.nodes"})["changes"] == []
    assert not tir.writes()


def test_the_key_in_the_url_stays_out_of_errors_and_hosts(tir, tmp_path):
    with pytest.raises(Refusal, match="401") as refusal:
        call("tir_cluster", **tir.options | {"access_token": "wrong"}, **IDS, cluster="a", nodes=2)
    call("tir_cluster", **tir.options, **IDS, cluster="a", nodes=2)
    groups, hosts = inventory(source(tmp_path, "tir", cluster="a", **tir.options))
    assert groups["provider_slurm"] == groups["slurm_login"] == ["slurm-login"]
    assert "s3cr3t" not in str(refusal.value) + repr(hosts)
    settings = ssh_settings(hosts["slurm-login"])
    assert (settings["hostkeyalias"], settings["stricthostkeychecking"]) == ("tir.1", "accept-new")


def test_a_cluster_without_an_address_is_a_warning_so_that_destroy_can_run(tir):
    tir.records["cluster"].append(IDS | {"id": 1, "name": "railyard-a", "no_of_nodes": 2, "floating_ip": None})
    listing = fetch_hosts(tir.options | {"cluster": "a", "fields": {}, "active_iam": None, "ca_path": None})
    assert listing.hosts == []
    assert "no address yet" in listing.warnings[0]


def crowd(tir):
    """The cluster is the last of 25, and a page holds 10."""
    others = [{"id": number, "name": f"other-{number}"} for number in range(2, 26)]
    tir.records["cluster"] += [*others, IDS | {"id": 1, "name": "railyard-a", "no_of_nodes": 2}]
    return tir.options | IDS | {"cluster": "a", "nodes": 2}


@pytest.mark.parametrize(("announces", "past_the_end"), [(True, []), (False, []), (False, Answer(404))])
def test_a_cluster_on_a_later_page_is_not_created_again(tir, announces, past_the_end):
    tir.announces_pages, tir.past_the_end = announces, past_the_end
    assert call("tir_cluster", **crowd(tir))["changes"] == []


@pytest.mark.parametrize("announces", [True, False])
def test_pages_that_cannot_be_reached_stop_the_run(tir, announces):
    tir.announces_pages, tir.ignores_page_number = announces, True
    with pytest.raises(Refusal, match="may have more"):
        call("tir_cluster", **crowd(tir))
    assert not tir.writes()


def test_a_short_list_needs_no_paging(tir):
    tir.announces_pages, tir.ignores_page_number = False, True
    twice("tir_cluster", **tir.options, **IDS, cluster="a", nodes=2)


def test_fields_that_the_list_lacks_come_from_the_details(tir):
    tir.lists_only = {"id", "name"}
    assert call("tir_cluster", **crowd(tir))["changes"] == []


def test_a_pool_by_its_plans_name_takes_the_older_route_while_that_answers(tir):
    pool = tir.options | {"name": "pool", "team_id": "1", "nodes": 2, "sku_name": "plan"}
    with pytest.raises(Refusal, match="Set sku_id and sku_item_price_id"):
        call("tir_private_cluster", **pool)
    tir.has_team_routes = True
    twice("tir_private_cluster", **pool)


@pytest.mark.parametrize(
    "options", [{}, {"sku_id": 2}, {"sku_name": "plan"}, {"sku_id": 2, "sku_item_price_id": 3, "committed_days": 30}]
)
def test_a_pool_whose_price_is_unclear_is_refused(tir, options):
    with pytest.raises(Refusal, match="sku_item_price_id"):
        call("tir_private_cluster", **tir.options, name="pool", nodes=2, **options)
    assert not tir.writes()
