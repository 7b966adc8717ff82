"""Without variables, Slurm gets the machine's real processors and checks them itself."""

import os


def test_a_local_user_runs_a_gpu_job_and_is_accounted(cluster):
    user = cluster.host("gpu01", "deploy")
    assert len(user.check_output("srun --gres=gpu:2 nvidia-smi -L").splitlines()) == 2
    assert len(user.check_output("srun --gres=gpu:8 nvidia-smi -L").splitlines()) == 8
    assert "gres/gpu=2" in user.check_output("sacct -nXP -o AllocTRES")


def test_slurmd_agrees_with_discovery(cluster):
    node = cluster.root("gpu01", "scontrol show node gpu01")
    assert f"CPUTot={os.cpu_count()} " in node
    assert "State=IDLE " in node
    assert "config_overrides" not in cluster.root("gpu01", "cat /etc/slurm/slurm.conf")


def test_users_can_log_in_without_a_job_because_it_is_the_login_node_too(cluster):
    assert "pam_slurm_adopt" not in cluster.root("gpu01", "cat /etc/pam.d/sshd")


def test_without_internet_it_goes_on_without_containers(cluster):
    groups = {"slurm_controller": {"gpu01": "gpu01"}, "gpu_nodes": {"gpu01": "gpu01"}}
    assert (
        "Containers are not set up, because https://" in cluster.site(inventory=cluster.write_inventory(groups)).summary
    )
    assert cluster.host("gpu01").run("srun true").stderr == ""


def test_hosts_outside_the_groups_are_untouched(cluster):
    assert not cluster.host("gpu02").file("/etc/railyard").exists


def test_a_listed_core_is_reserved_as_for_weka(cluster):
    groups = {"slurm_controller": {"gpu01": "gpu01"}, "gpu_nodes": {"gpu01": "gpu01"}}
    keys = {"CpuSpecList": os.cpu_count() - 1, "MemSpecLimit": 1024}
    assert "Test job: passed" in cluster.site(inventory=cluster.write_inventory(groups), slurm_node=keys).summary
    allowed = cluster.root("gpu01", "srun --exclusive --gpus=8 --mem=0 nproc")
    assert 0 < int(allowed) < os.cpu_count()
    assert "core specialization disabled" not in cluster.root("gpu01", "journalctl -u slurmd")


def test_reserved_cores_can_change_on_real_processors(cluster):
    groups = {"slurm_controller": {"gpu01": "gpu01"}, "gpu_nodes": {"gpu01": "gpu01"}}
    inventory = cluster.write_inventory(groups)
    for cores in (1, 0):
        summary = cluster.site(inventory=inventory, slurm_reserved_cores=cores).summary
        assert "1 of 1 nodes" in summary
        assert "Test job: passed" in summary
        assert ("CoreSpecCount=1" in cluster.root("gpu01", "scontrol show node")) == bool(cores)
