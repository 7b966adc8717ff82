from concurrent.futures import ThreadPoolExecutor

import pytest
from lab_cluster import eventually, lab
from maas_lab import PROVISION, rack_of

ROLES = {"ctl": "Controller", "login": "Login", "gpu01": "GPU", "gpu02": "GPU", "gpu03": "GPU"}
FAULTS = {"wrong_password": "gpu02", "no_pxe": "login", "bad_disk": "gpu03", "broken": "gpu01"}


@pytest.fixture(scope="module", params=["3.4", "3.7"])
def rack(cluster, request):
    lab("up", "--nodes", "3")
    with rack_of(cluster, request.param, ROLES, FAULTS) as rack:
        yield rack
    lab("down", "--keep-cache")
    cluster.host.cache_clear()


def test_a_job_runs_while_three_machines_fail(cluster, rack):
    rack.provision_and_expect("wrong_password", "no_pxe", "bad_disk")
    assert "Test job: passed on gpu01 with 8 GPUs" in rack.play("site.yml").summary
    assert cluster.host("ctl", "researcher").check_output("srun --gpus=8 hostname") == "gpu01"


def test_the_same_commands_bring_in_those_and_a_node_that_was_marked_broken(cluster, rack):
    lab("stop", "gpu01")
    rack.mark_broken()
    rack.provision_and_expect(*FAULTS)
    rack.mend_every_cause()
    rack.reinstall_on_deployment("gpu01")
    assert "5 Deployed" in rack.play(PROVISION).summary
    assert "Test job: passed" in rack.play("site.yml").summary
    ran_on = cluster.user("srun --immediate=60 --nodes=3 --gpus-per-node=8 hostname").stdout
    assert sorted(ran_on.split()) == ["gpu01", "gpu02", "gpu03"]


def test_a_node_is_drained_before_it_is_deployed_again_under_its_name(cluster, rack):
    def keys():
        return set(rack.known_hosts.read_text().splitlines())

    before = keys()
    rack.reinstall_on_deployment("gpu01")
    with ThreadPoolExecutor() as pool, cluster.running_job("--gpus=1 -w gpu01", on="ctl") as job:
        redeploy = pool.submit(rack.play, PROVISION, provision_redeploy="gpu01")
        eventually(lambda: "deployed again" in cluster.node("gpu01"))
        assert (cluster.job_state(job), rack.maas.named("gpu01")["status_name"]) == ("RUNNING", "Deployed")
        cluster.root("ctl", f"scancel {job}")
    redeploy.result()
    assert {line.split()[0] for line in before - keys()} == {cluster.address("gpu01")}
    assert not cluster.host("gpu01").exists("slurmd")
    assert rack.play(PROVISION).changed_tasks == []
    assert "Test job: passed on gpu01" in rack.play("site.yml", "--limit", "gpu01").summary
