import pytest
from explained_jobs import Jobs
from lab_cluster import eventually, lab

NODES = ("gpu01", "gpu02", "gpu03", "gpu04")


@pytest.fixture(scope="session")
def site(cluster):
    lab("up", "--nodes", "4")
    variables = cluster.lab_variables()
    variables["users_list"].append(variables["users_list"][0] | {"name": "colleague"})
    inventory = cluster.write_inventory(
        {
            "slurm_controller": {"ctl": "ctl"},
            "slurm_login": {"login": "login"},
            "gpu_nodes": {node: (node, {"preflight_sysfs": "/opt/railyard-lab/sys"}) for node in NODES},
        },
        **variables,
        slurm_conf={"PreemptType": "preempt/partition_prio", "PreemptMode": "CANCEL", "KillWait": 5},
        slurm_partitions=[
            {"name": "gpu", "groups": ["gpu_nodes"], "default": True, "options": {"PriorityTier": 2}},
            {"name": "low", "groups": ["gpu_nodes"], "options": {"PriorityTier": 1}},
        ],
        health_interval=5,
        health_max_drained=3,
        nccl_install=False,
        enroot_enabled=False,
        accept_skip=["storage", "dcgm", "nccl_node", "nccl_pair", "nccl_all", "rdma"],
        **{f"{role}_dir": str(cluster.scratch / "reports") for role in ("accept_report", "report", "support")},
    )

    def run(*options, playbook="site.yml", **variables):
        return cluster.play(playbook, *options, inventory=inventory, **variables)

    run()
    return run


@pytest.fixture
def jobs(cluster, site):
    eventually(lambda: set(cluster.root("ctl", "sinfo -h -o %T").split()) == {"idle"}, 120)
    yield Jobs(cluster)
    cluster.host("ctl").run("scancel -u researcher; scancel -u colleague")
