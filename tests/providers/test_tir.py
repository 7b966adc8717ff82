"""TIR has no schema. This stand-in has the documented requests, and records of Railyard's own guessing."""

import pytest
from driving import call, inventory, source, twice
from loopback import Answer, Service, serving

from plugins.module_utils.errors import Refusal

IDS = {"image_version_id": 1, "sku_id": 2, "sku_item_price_id": 3, "ssh_key_ids": [4], "security_group_id": 5}
OPTIONAL = {"script_added", "lifecycle_script", "sfs_mount_list", "pfs_mount_list", "dataset_mount_list"}


class Tir(Service):
    PASSING = (Answer(429),)

    def __init__(self):
        super().__init__()
        self.records, self.added = {"cluster": [], "private-cluster": []}, 0

    @property
    def options(self):
        credentials = {"api_key": "s3cr3t/key", "access_token": "s3cr3t-token"}
        return credentials | {"url": self.url, "project_id": "7", "location": "Delhi", "poll_seconds": 0.001}

    def handle(self, request):
        if (request.one("apikey"), request.headers["Authorization"]) != ("s3cr3t/key", "Bearer s3cr3t-token"):
            raise Answer(401, f"No entry for {request.one('apikey')}")
        assert (request.one("project_id"), request.one("location")) == ("7", "Delhi")
        kind, *rest = request.path.removeprefix("/distributed_jobs_v2/").removeprefix("/teams/1/projects/7/").split("/")
        records = self.records[kind]
        match [request.method, *rest]:
            case ["GET", ""]:
                return {"code": 200, "data": records}
            case ["POST", ""]:
                assert kind != "cluster" or request.json.keys() - OPTIONAL == {"name", "no_of_nodes", *IDS}
                records.append(request.json | {"id": len(records) + 1, "floating_ip": "192.0.2.5"})
                raise Answer(201, {"code": 201, "data": records[-1]})
            case ["PUT", "1", ""]:
                body = request.json
                if body.pop("action") == "scale_cluster":
                    body = {"no_of_nodes": records[0]["no_of_nodes"] + body["additional_nodes"]}
                return records[0].update(body)
            case ["DELETE", "1", ""] if records:
                return records.clear()
        raise Answer(404)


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
    pool = tir.options | {"name": "pool", "team_id": "1", "nodes": 2, "sku_name": "plan"}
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
        call("tir_cluster", **tir.options | {"access_token": "wrong"}, cluster="a")
    call("tir_cluster", **tir.options, **IDS, cluster="a", nodes=2)
    groups, hosts = inventory(source(tmp_path, "tir", cluster="a", **tir.options))
    assert groups["provider_slurm"] == groups["slurm_login"] == ["slurm-login"]
    assert "s3cr3t" not in str(refusal.value) + repr(hosts)
